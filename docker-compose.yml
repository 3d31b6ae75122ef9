# One machine's cluster; docs/guides/deploying.md explains it. Scale with `docker compose up --scale tool-executor=4`.
name: belay

x-service:
  &service # No `image`: services that build under one tag at the same time clash. They still share every layer.
  build: .
  init: true
  restart: unless-stopped
  # Keep this 10 seconds longer than the longest time-out of a write, so that the writes in hand can finish.
  stop_grace_period: 2m
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']
  environment: &bus
    BELAY_NATS_URL: nats://nats:4222
  depends_on:
    nats: { condition: service_healthy }
  healthcheck:
    test:
      - CMD
      - node
      - -e
      - "fetch('http://127.0.0.1:7400/readyz').then((reply) => process.exit(reply.ok ? 0 : 1))"
    interval: 10s
    timeout: 5s
    start_period: 60s
    retries: 3

x-definitions: &definitions
  type: bind
  source: ${BELAY_DEFINITIONS:-./definitions}
  target: /app/definitions
  read_only: true

services:
  # Not published: without credentials, whoever reaches NATS can do all that an admin can.
  nats:
    image: nats:2.15.3-alpine
    command: [-js, -sd, /data, -m, '8222']
    restart: unless-stopped
    volumes: ['nats:/data']
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, 'http://127.0.0.1:8222/healthz?js-enabled-only=true']
      interval: 5s
      timeout: 3s
      retries: 12

  # It has no credentials either, so it is on a network that only the ledger joins.
  kurrentdb:
    image: ${KURRENTDB_IMAGE:-kurrentplatform/kurrentdb:26.0.2}
    restart: unless-stopped
    environment:
      KURRENTDB_INSECURE: 'true'
      KURRENTDB_CLUSTER_SIZE: '1'
      KURRENTDB_NODE_PORT: '2113'
      # Otherwise the server reports its usage to its maker.
      KURRENTDB_TELEMETRY_OPTOUT: 'true'
    networks: [store]
    volumes: ['kurrentdb:/var/lib/kurrentdb']
    healthcheck:
      test: [CMD, curl, --fail, --silent, 'http://127.0.0.1:2113/health/live']
      interval: 5s
      timeout: 3s
      start_period: 30s
      retries: 24

  ledger:
    <<: *service
    command: [serve, ledger]
    environment:
      <<: *bus
      BELAY_STORE_URL: kurrentdb://kurrentdb:2113?tls=false
    # The addresses and secrets of alerts.
    env_file: [{ path: .env.ledger, required: false }]
    networks: [default, store]
    volumes: [*definitions, 'projections:/data']
    depends_on:
      nats: { condition: service_healthy }
      kurrentdb: { condition: service_healthy }

  planner:
    <<: *service
    command: [serve, planner]
    # Model names and keys.
    env_file: [{ path: .env.planner, required: false }]
    volumes: [*definitions]

  guard:
    <<: *service
    command: [serve, guard]

  tool-executor:
    <<: *service
    command: [serve, tool-executor]
    environment:
      <<: *bus
      # Not every pool, since this container cannot make a sandbox for those of `commands`.
      BELAY_POOLS: ${BELAY_POOLS:-default}
    # Tools' addresses and secrets.
    env_file: [{ path: .env.tool-executor, required: false }]
    volumes: [*definitions]

  # Takes the tools with `pool: commands`. Start it with `docker compose --profile commands up`.
  command-executor:
    <<: *service
    profiles: [commands]
    command: [serve, tool-executor]
    environment:
      <<: *bus
      BELAY_POOLS: commands
    # Bubblewrap makes user namespaces, mounts folders and mounts a new /proc. Each of these three would forbid one.
    security_opt:
      - no-new-privileges:true
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined
    # Only what commands need: this container is less confined, so it gets no other tool's secrets.
    env_file: [{ path: .env.command-executor, required: false }]
    volumes: [*definitions, 'workspaces:/data']

  gateway:
    <<: *service
    command: [serve, gateway]
    environment:
      <<: *bus
      # While this is empty, the gateway makes a random key and keeps it in its volume.
      BELAY_ADMIN_KEY: ${BELAY_ADMIN_KEY:-}
    env_file: [{ path: .env.gateway, required: false }]
    ports: ['127.0.0.1:${BELAY_PORT:-7400}:7400']
    volumes: ['gateway:/data']

networks:
  store:
    internal: true

volumes:
  nats:
  kurrentdb:
  # Also holds signing.key and naming.key, which cannot be made again: back them up.
  projections:
  workspaces:
  gateway:
