# docker compose up --detach --wait     Redis, a worker and the web service
# docker compose logs web               shows the dashboard's address, with its token
# docker compose run --rm producer      feeds the model "houses" and prints what it learned
name: thetastream

x-thetastream: &thetastream
  build: .
  init: true
  environment:
    THETASTREAM_REDIS_URL: redis://default:${REDIS_PASSWORD:-}@redis:6379
    THETASTREAM_TOKEN: ${THETASTREAM_TOKEN:-}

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

  web:
    <<: *thetastream
    command: [thetastream, serve, --host, 0.0.0.0, --port, "${WEB_PORT:-8000}", --random-token]
    ports:
      # The same number on both sides, so that the address in the log is right.
      - 127.0.0.1:${WEB_PORT:-8000}:${WEB_PORT:-8000}
    depends_on:
      worker: { condition: service_healthy }
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as web; web.urlopen("http://127.0.0.1:${WEB_PORT:-8000}/readyz")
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
