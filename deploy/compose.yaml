# One machine, with a database for each service. See docs/operators/deploy.md.
# Secrets come from deploy/.env, which deploy/make-secrets fills. None has a default.
name: cardclash

x-image: &image
  image: cardclash
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: { driver: local }

x-service: &service
  <<: *image
  # Only `migrate` builds it: several builds of one tag at once collide.
  pull_policy: never
  restart: unless-stopped
  env_file: [settings.env]
  depends_on:
    migrate: { condition: service_completed_successfully }
    nats: { condition: service_started }
  healthcheck:
    test: [CMD, python, -Sc, "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/readyz')"]
    interval: 10s
    timeout: 5s
    start_period: 30s

x-admin-urls: &admin-urls
  CARDCLASH_GATEWAY_ADMIN_URL: postgresql://postgres:${POSTGRES_PASSWORD:?}@postgres:5432/gateway
  CARDCLASH_MATCHMAKER_ADMIN_URL: postgresql://postgres:${POSTGRES_PASSWORD:?}@postgres:5432/matchmaker
  CARDCLASH_MATCH_ADMIN_URL: postgresql://postgres:${POSTGRES_PASSWORD:?}@postgres:5432/match
  CARDCLASH_WALLET_ADMIN_URL: postgresql://postgres:${POSTGRES_PASSWORD:?}@postgres:5432/wallet

services:
  gateway:
    <<: *service
    command: [serve, gateway]
    environment:
      CARDCLASH_DATABASE_URL: postgresql://cardclash_gateway:${POSTGRES_GATEWAY_PASSWORD:?}@postgres:5432/gateway
      CARDCLASH_NATS_URL: nats://gateway:${NATS_GATEWAY_PASSWORD:?}@nats:4222
      CARDCLASH_TOKEN_KEYS: ${TOKEN_KEYS:?}
      CARDCLASH_ADMIN_KEYS: ${ADMIN_KEYS:?}
    # Plaintext, so loopback only. docs/operators/deploy.md says how to open it to players.
    ports: ["127.0.0.1:50051:50051", "127.0.0.1:8080:8080"]
    ulimits: { nofile: 65536 }
    stop_grace_period: 90s

  matchmaker:
    <<: *service
    command: [serve, matchmaker]
    environment:
      CARDCLASH_DATABASE_URL: postgresql://cardclash_matchmaker:${POSTGRES_MATCHMAKER_PASSWORD:?}@postgres:5432/matchmaker
      CARDCLASH_NATS_URL: nats://matchmaker:${NATS_MATCHMAKER_PASSWORD:?}@nats:4222

  match:
    <<: *service
    command: [serve, match]
    environment:
      CARDCLASH_DATABASE_URL: postgresql://cardclash_match:${POSTGRES_MATCH_PASSWORD:?}@postgres:5432/match
      CARDCLASH_NATS_URL: nats://match:${NATS_MATCH_PASSWORD:?}@nats:4222
      CARDCLASH_MATCH_SEAL_KEYS: ${MATCH_SEAL_KEYS:-}
    # A worker finishes its matches before it exits. docs/operators/deploy.md works out the longest.
    stop_grace_period: 480s

  wallet:
    <<: *service
    command: [serve, wallet]
    environment:
      CARDCLASH_DATABASE_URL: postgresql://cardclash_wallet:${POSTGRES_WALLET_PASSWORD:?}@postgres:5432/wallet
      CARDCLASH_NATS_URL: nats://wallet:${NATS_WALLET_PASSWORD:?}@nats:4222
      CARDCLASH_WALLET_SEAL_KEYS: ${WALLET_SEAL_KEYS:-}

  migrate:
    <<: *image
    build: { context: .., dockerfile: deploy/Dockerfile }
    command: [migrate]
    environment: *admin-urls
    depends_on:
      postgres: { condition: service_healthy }

  # For `docker compose run`. See docs/operators/backup.md.
  backup:
    <<: *image
    image: cardclash-backup
    build: { context: .., dockerfile: deploy/Dockerfile, target: backup }
    profiles: [tools]
    environment:
      <<: *admin-urls
      CARDCLASH_NATS_URL: nats://restorer:${NATS_RESTORER_PASSWORD:?}@nats:4222
    depends_on:
      postgres: { condition: service_healthy }
      nats: { condition: service_started }

  postgres:
    image: postgres:15-bookworm
    restart: unless-stopped
    # The detail of an error can quote a row, and a live match's rows are secret.
    command: [postgres, -c, log_error_verbosity=terse, -c, max_connections=300]
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
      POSTGRES_GATEWAY_PASSWORD: ${POSTGRES_GATEWAY_PASSWORD:?}
      POSTGRES_MATCHMAKER_PASSWORD: ${POSTGRES_MATCHMAKER_PASSWORD:?}
      POSTGRES_MATCH_PASSWORD: ${POSTGRES_MATCH_PASSWORD:?}
      POSTGRES_WALLET_PASSWORD: ${POSTGRES_WALLET_PASSWORD:?}
      POSTGRES_AUDITOR_PASSWORD: ${POSTGRES_AUDITOR_PASSWORD:?}
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./postgres/init.sql:/docker-entrypoint-initdb.d/init.sql:ro
    shm_size: 256m
    healthcheck:
      # Over TCP, which the server does not open until init.sql has run.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]
      interval: 2s
      start_period: 60s

  nats:
    image: nats:2.10-alpine
    restart: unless-stopped
    command: [nats-server, --config, /etc/cardclash/nats.conf]
    environment:
      NATS_GATEWAY_PASSWORD: ${NATS_GATEWAY_PASSWORD:?}
      NATS_MATCHMAKER_PASSWORD: ${NATS_MATCHMAKER_PASSWORD:?}
      NATS_MATCH_PASSWORD: ${NATS_MATCH_PASSWORD:?}
      NATS_WALLET_PASSWORD: ${NATS_WALLET_PASSWORD:?}
      NATS_RESTORER_PASSWORD: ${NATS_RESTORER_PASSWORD:?}
    volumes: ["nats:/data", "./nats:/etc/cardclash:ro"]

  prometheus:
    image: prom/prometheus:v2.53.5
    restart: unless-stopped
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=35d
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["prometheus:/prometheus", "./prometheus:/etc/prometheus:ro"]

  grafana:
    image: grafana/grafana:11.6.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/overview.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - grafana:/var/lib/grafana
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro

volumes:
  postgres:
  nats:
  prometheus:
  grafana:
