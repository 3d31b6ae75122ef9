ARG NODE_VERSION=22

# The full image has the compiler that better-sqlite3 needs where it cannot download a binary.
FROM node:${NODE_VERSION}-bookworm AS build
WORKDIR /app
COPY . .
RUN --mount=type=cache,target=/root/.npm \
    npm ci --ignore-scripts --no-audit --no-fund \
    && node scripts/build.mjs --clean \
    && npm prune --omit=dev --ignore-scripts --no-audit --no-fund \
    && npm rebuild better-sqlite3 \
    && rm -rf node_modules/@belay

FROM node:${NODE_VERSION}-bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && install --directory --owner=node --group=node --mode=0700 /data \
    && ln -s /app/dist/belay.js /usr/local/bin/belay
WORKDIR /app
COPY --from=build /app/package.json /app/LICENSE ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist

# With a port, a worker too answers the health check.
ENV NODE_ENV=production \
    BELAY_DEFINITIONS=/app/definitions \
    BELAY_DATA=/data \
    BELAY_HOST=0.0.0.0 \
    BELAY_PORT=7400
# The image's `node` user, by number, so that an orchestrator can tell that it is not root.
USER 1000:1000
EXPOSE 7400
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s --retries=3 \
    CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.BELAY_PORT}/readyz`).then((reply) => process.exit(reply.ok ? 0 : 1))"]
ENTRYPOINT ["belay"]
CMD ["serve"]
