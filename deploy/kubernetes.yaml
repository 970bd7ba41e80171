# docs/deploying.md says what to change, and how to create the secret.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: blockrows
automountServiceAccountToken: false
---
apiVersion: v1
kind: Service
metadata:
  name: blockrows
  labels:
    app: blockrows
spec:
  clusterIP: None
  # The snapshot, the metrics and the page matter most when the run is not ready.
  publishNotReadyAddresses: true
  selector:
    app: blockrows
  ports:
    - name: http
      port: 8080
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: blockrows
spec:
  serviceName: blockrows
  # One writer holds a state directory, and a second one would take the topic over.
  replicas: 1
  # Otherwise an update waits for the old pod to be ready, which a broken one never is.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app: blockrows
  template:
    metadata:
      labels:
        app: blockrows
    spec:
      serviceAccountName: blockrows
      # A Service named blockrows would otherwise add BLOCKROWS_ variables of its own.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: blockrows
          image: REGISTRY/blockrows:0.2.0
          args: [run]
          env:
            - name: BLOCKROWS_NETWORK
              value: mainnet
            - name: BLOCKROWS_SINK
              value: pubsub://my-project/rows
            - name: BLOCKROWS_STATE
              value: /data/state
            - name: BLOCKROWS_LISTEN
              value: 0.0.0.0:8080
            - name: BLOCKROWS_RPC
              valueFrom:
                secretKeyRef:
                  name: blockrows
                  key: rpc
          ports:
            - name: http
              containerPort: 8080
          # /healthz asks nothing of the provider or the sinks, so their outages restart nothing.
          startupProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 500m
              memory: 1Gi
            limits:
              memory: 4Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: data
              mountPath: /data
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    # A block device, such as a persistent disk. SQLite's locks do not hold on NFS or a bucket.
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 20Gi
