# Checks deploy/ without a container engine, a cluster or a running systemd.
tools=node_modules/.cache/deploy
"$tools/promtool" check rules deploy/alerts.yaml
"$tools/promtool" test rules test/operate/alerts.test.yaml
"$tools/python/bin/kubernetes-validate" --strict deploy/kubernetes.yaml
"$tools/node_modules/.bin/dockerfile-utils" lint deploy/Dockerfile
# It exits with 0 after a setting that it does not know, so any output is a failure.
complaints=$(systemd-analyze verify deploy/blockrows.service 2>&1)
[ -z "$complaints" ] || { echo "$complaints"; exit 1; }
