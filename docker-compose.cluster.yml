# export COMPOSE_FILE=docker-compose.cluster.yml
# docker compose up --detach --wait     a Redis Cluster of three nodes, three workers and the web service
# docker compose logs web               shows the dashboard's address, with its token
# docker compose run --rm -T cli push houses - < houses.csv     or any other command
#
# No node's port is published: it redirects its clients to addresses on this file's network.
name: thetastream-cluster

x-redis: &redis
  image: redis:8
  user: redis
  environment:
    REDISCLI_AUTH: ${REDIS_PASSWORD:-}

x-node: &node
  <<: *redis
  command:
    - redis-server
    - --cluster-enabled
    - "yes"
    # While one node is down, the models on the others go on.
    - --cluster-require-full-coverage
    - "no"
    - --appendonly
    - "yes"
    - --maxmemory-policy
    - noeviction
    - --requirepass
    - ${REDIS_PASSWORD:-}
  healthcheck:
    # With -e, an error reply such as LOADING fails the check.
    test: [CMD, redis-cli, -e, --user, default, ping]
    interval: 2s
    start_period: 2m
  restart: unless-stopped

x-thetastream: &thetastream
  build: .
  init: true
  environment:
    THETASTREAM_REDIS_URL: redis+cluster://default:${REDIS_PASSWORD:-}@${REDIS_NETWORK:-172.29.71}.11:6379,${REDIS_NETWORK:-172.29.71}.12:6379,${REDIS_NETWORK:-172.29.71}.13:6379
    THETASTREAM_TOKEN: ${THETASTREAM_TOKEN:-}

services:
  node1:
    <<: *node
    volumes: [node1-data:/data]
    networks:
      default: { ipv4_address: "${REDIS_NETWORK:-172.29.71}.11" }

  node2:
    <<: *node
    volumes: [node2-data:/data]
    networks:
      default: { ipv4_address: "${REDIS_NETWORK:-172.29.71}.12" }

  node3:
    <<: *node
    volumes: [node3-data:/data]
    networks:
      default: { ipv4_address: "${REDIS_NETWORK:-172.29.71}.13" }

  # Makes the nodes a Cluster unless they are one, and waits until each is ready.
  join:
    <<: *redis
    command:
      - sh
      - -ec
      - |
        cli="redis-cli --user default"
        reports() { $$cli -h "$${1%:*}" -p "$${1#*:}" cluster info | grep -q "$$2"; }
        if reports "$$1" cluster_slots_assigned:0; then
          $$cli --cluster create "$$@" --cluster-yes
        fi
        for node; do
          until reports "$$node" cluster_state:ok; do sleep 0.2; done
        done
      - join
      - ${REDIS_NETWORK:-172.29.71}.11:6379
      - ${REDIS_NETWORK:-172.29.71}.12:6379
      - ${REDIS_NETWORK:-172.29.71}.13:6379
    depends_on:
      node1: { condition: service_healthy }
      node2: { condition: service_healthy }
      node3: { condition: service_healthy }

  worker:
    <<: *thetastream
    command: [thetastream, worker]
    deploy: { replicas: 3 }
    depends_on:
      join: { condition: service_completed_successfully }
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

  cli:
    <<: *thetastream
    profiles: [cli]
    entrypoint: [thetastream]
    depends_on:
      worker: { condition: service_healthy }

# Nodes remember each other by address, so theirs are fixed, and outside the range given to others.
networks:
  default:
    ipam:
      config:
        - subnet: ${REDIS_NETWORK:-172.29.71}.0/24
          ip_range: ${REDIS_NETWORK:-172.29.71}.128/25

volumes:
  node1-data:
  node2-data:
  node3-data:
