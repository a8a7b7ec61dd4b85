# docker compose up --detach --wait     Redis and a worker
# docker compose run --rm producer      feeds the model "houses" and prints what it learned
name: thetastream

x-thetastream: &thetastream
  build: .
  init: true
  environment:
    THETASTREAM_REDIS_URL: redis://default:${REDIS_PASSWORD:-}@redis:6379

services:
  redis:
    image: redis:8
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${REDIS_PASSWORD:-}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:-}
    ports:
      - 127.0.0.1:${REDIS_PORT:-6379}:6379
    volumes:
      - redis-data:/data
    healthcheck:
      # With -e, an error reply such as LOADING fails the check.
      test: [CMD, redis-cli, -e, --user, default, ping]
      interval: 2s
      start_period: 2m
    restart: unless-stopped

  worker:
    <<: *thetastream
    command: [thetastream, worker]
    depends_on:
      redis: { condition: service_healthy }
    healthcheck:
      test: [CMD, thetastream, worker, --check]
      interval: 10s
      start_period: 1m
    restart: unless-stopped

  producer:
    <<: *thetastream
    profiles: [example]
    command: [python, /app/examples/producer.py]
    depends_on:
      worker: { condition: service_healthy }

volumes:
  redis-data:
