# Build from the repository's root: docker build -f deploy/Dockerfile -t blockrows .
FROM node:22-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts && rm -r dist/types

FROM node:22-slim
WORKDIR /app
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/package.json .
COPY --from=build /app/samples samples
COPY --from=build /app/proto proto
COPY --from=build /app/dist dist
RUN chmod +x dist/cli/main.js && ln -s /app/dist/cli/main.js /usr/local/bin/blockrows \
  && install -d -o 1000 -g 1000 /data

# The image's own unprivileged user, by number so that Kubernetes can tell that it is not root.
USER 1000:1000
WORKDIR /data
VOLUME /data
ENV BLOCKROWS_STATE=/data/state BLOCKROWS_LISTEN=0.0.0.0:8080
EXPOSE 8080
ENTRYPOINT ["blockrows"]
CMD ["run"]
