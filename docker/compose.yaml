# export TRACECAST_TOKEN=$(openssl rand -hex 32) POSTGRES_PASSWORD=$(openssl rand -hex 32)
# docker compose --file docker/compose.yaml up --build
name: tracecast

x-tracecast: &tracecast
  build: { context: .., dockerfile: docker/Dockerfile, target: cpu }
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    postgres: { condition: service_healthy }
  environment:
    DATABASE_URL: postgres://tracecast:${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}@postgres/tracecast
    TRACECAST_TOKEN: ${TRACECAST_TOKEN:?set TRACECAST_TOKEN}
  # For the pretrained weights: docker compose --file docker/compose.yaml run api weights
  volumes: ["data:/data"]

services:
  api:
    <<: *tracecast
    command: [serve, --workers, "0"]
    ports: ["127.0.0.1:8080:8080"]
  worker:
    <<: *tracecast
    command: [worker]
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: tracecast
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, tracecast]
      interval: 2s
      retries: 30

volumes:
  data:
  postgres:
