# docker compose up                               one server on port 8000, on one Redis
# docker compose --profile cluster up replica     three, on ports 8001 to 8003, on a Redis Cluster
name: rillfit

x-environment: &environment
  # Ports are published on loopback only. A key, once given, is required all the same.
  RILLFIT_NO_AUTH: "true"
  RILLFIT_API_KEY: ${RILLFIT_API_KEY:-}
  RILLFIT_READ_KEY: ${RILLFIT_READ_KEY:-}
  RILLFIT_ALLOWED_HOSTS: ${RILLFIT_ALLOWED_HOSTS:-rillfit,replica}
  RILLFIT_WORKERS: ${RILLFIT_WORKERS:-1}
  RILLFIT_JSON_LOGS: ${RILLFIT_JSON_LOGS:-false}

x-server: &server
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 20s

x-redis: &redis
  image: redis:8
  restart: unless-stopped
  healthcheck:
    test: redis-cli ping | grep -q PONG
    interval: 2s
    start_period: 5m

x-node: &node
  <<: *redis
  profiles: [cluster]
  command: >-
    redis-server --appendonly yes --appendfsync always --maxmemory-policy noeviction
    --maxmemory ${RILLFIT_REDIS_MEMORY:-4gb} --protected-mode no
    --cluster-enabled yes --cluster-require-full-coverage no

services:
  rillfit:
    <<: *server
    environment:
      <<: *environment
      RILLFIT_REDIS_URL: redis://redis:6379
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      redis: { condition: service_healthy }

  redis:
    <<: *redis
    command: >-
      redis-server --appendonly yes --appendfsync always --maxmemory-policy noeviction
      --maxmemory ${RILLFIT_REDIS_MEMORY:-4gb} --protected-mode no
    volumes: ["redis:/data"]

  replica:
    <<: *server
    profiles: [cluster]
    deploy: { replicas: 3 }
    environment:
      <<: *environment
      RILLFIT_REDIS_URL: redis://node-1:6379
    ports: ["127.0.0.1:8001-8003:8000"]
    networks: [cluster]
    depends_on:
      form-cluster: { condition: service_completed_successfully }

  # Nodes remember one another by address, so each keeps its own across restarts.
  node-1:
    <<: *node
    volumes: ["node-1:/data"]
    networks: { cluster: { ipv4_address: 172.29.73.11 } }

  node-2:
    <<: *node
    volumes: ["node-2:/data"]
    networks: { cluster: { ipv4_address: 172.29.73.12 } }

  node-3:
    <<: *node
    volumes: ["node-3:/data"]
    networks: { cluster: { ipv4_address: 172.29.73.13 } }

  form-cluster:
    image: redis:8
    profiles: [cluster]
    networks: [cluster]
    command:
      - sh
      - -c
      - >-
        redis-cli -h node-1 cluster info | grep -q cluster_slots_assigned:16384 ||
        redis-cli --cluster create 172.29.73.11:6379 172.29.73.12:6379 172.29.73.13:6379
        --cluster-yes
    depends_on:
      node-1: { condition: service_healthy }
      node-2: { condition: service_healthy }
      node-3: { condition: service_healthy }

networks:
  cluster:
    ipam:
      config: [{ subnet: 172.29.73.0/24, ip_range: 172.29.73.128/25 }]

volumes:
  redis:
  node-1:
  node-2:
  node-3:
