# PostgreSQL in place of KurrentDB: docker compose -f docker-compose.yml -f docker-compose.postgres.yml up
services:
  kurrentdb:
    profiles: [kurrentdb]

  # As KurrentDB would be, it is on a network that only the ledger joins.
  postgres:
    image: postgres:18-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: belay
      POSTGRES_PASSWORD: &password ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    networks: [store]
    volumes: ['postgres:/var/lib/postgresql']
    healthcheck:
      # By TCP, since the server that sets up a new volume answers on its socket.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, belay]
      interval: 5s
      timeout: 3s
      retries: 12

  ledger:
    environment:
      BELAY_STORE_URL: postgres://belay@postgres/belay
      PGPASSWORD: *password
    depends_on: !override
      nats: { condition: service_healthy }
      postgres: { condition: service_healthy }

volumes:
  postgres:
