# POSTGRES_PASSWORD=... docker compose -f deploy/compose.yaml up --build
name: spendgate

services:
  gate:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      SPENDGATE_DATABASE_URL: postgresql://spendgate@database/spendgate
      SPENDGATE_WORKERS: "2"
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    ports:
      - 127.0.0.1:8402:8402 # plain http, so put a proxy with TLS in front for other machines
    volumes:
      - keys:/var/lib/spendgate
    depends_on:
      database:
        condition: service_healthy
    init: true
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    restart: unless-stopped

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: spendgate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that sets up a new database listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, spendgate]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  keys:
  database:
