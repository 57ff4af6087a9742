# For a laptop: no tokens, well-known passwords, and ports on 127.0.0.1 alone. docs/deployment.md covers production.
name: staffrelay

x-service: &service
  image: ${COMPOSE_PROJECT_NAME:-staffrelay}-programs
  pull_policy: never
  restart: unless-stopped
  stop_grace_period: 25s
  depends_on:
    programs: &built { condition: service_completed_successfully }
    postgres: { condition: service_healthy }
    rabbitmq: { condition: service_healthy }

x-health: &health
  interval: 3s
  timeout: 10s
  retries: 40

# For the desk and staffctl.
x-urls: &urls
  EMPLOYEE_URL: http://employee-service:8081
  RECRUITMENT_URL: http://recruitment-service:8082
  ASSET_URL: http://asset-service:8083
  INTEGRATION_URL: http://integration-service:8090

# The names by which the containers call each other, and any that you add.
x-hosts: &hosts
  ALLOWED_HOSTS: employee-service,recruitment-service,asset-service,integration-service,desk${ALLOWED_HOSTS:+,${ALLOWED_HOSTS}}

x-settings: &settings
  <<: [*urls, *hosts]
  AMQP_URL: amqp://staffrelay:staffrelay@rabbitmq:5672/%2f
  AUTH_MODE: ${AUTH_MODE:-open}
  JWT_SECRET: ${JWT_SECRET:-}
  TIME_ZONE: ${TIME_ZONE:-UTC}
  EXTRA_CONSUMERS: "integration-service=#;${EXTRA_CONSUMERS:-}"
  # Passed on only if they are set.
  JWT_ISSUER:
  JWT_AUDIENCE:
  JWT_JWKS_URL:
  JWT_DEFAULT_TENANT:
  JWT_ROLES_CLAIM:
  JWT_TENANT_CLAIM:
  JWT_USER_CLAIM:
  JWT_AUDIENCE_CLAIM:
  JWT_ROLE_MAP:
  JWT_TENANT_MAP:
  PUBLIC_URL:
  CORS_ORIGINS:
  CANDIDATE_RETENTION:
  DEAD_LETTER_RETRY:

services:
  # It builds the one image that the others run, and ends. Without buildx, each of them would build it again.
  programs:
    build:
      context: .
      # Passed on only if it is set. 0 builds sooner and runs more slowly, and 3 the other way round.
      args: [CARGO_PROFILE_RELEASE_OPT_LEVEL]
    command: ["true"]

  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_PASSWORD: &password staffrelay
    volumes:
      - postgres:/var/lib/postgresql
      # With `z`, a host that has SELinux lets containers read the file.
      - ./deploy/databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro,z
    healthcheck:
      <<: *health
      # Over TCP, because a temporary server answers on the socket while the init script runs.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, postgres]

  # The init script runs only on an empty volume. This adds what an older one lacks, and ends.
  databases:
    image: postgres:18
    command: [psql, --host=postgres, --username=postgres, --quiet, --set=ON_ERROR_STOP=1, --file=/databases.sql]
    environment:
      PGPASSWORD: *password
    volumes:
      - ./deploy/databases.sql:/databases.sql:ro,z
    tmpfs: [/var/lib/postgresql]
    depends_on:
      postgres: { condition: service_healthy }

  rabbitmq:
    image: rabbitmq:4.2-management
    restart: unless-stopped
    # The data folder is named after the host.
    hostname: rabbitmq
    environment:
      RABBITMQ_DEFAULT_USER: staffrelay
      RABBITMQ_DEFAULT_PASS: staffrelay
    ports:
      - 127.0.0.1:${AMQP_PORT:-5672}:5672
      - 127.0.0.1:${RABBITMQ_UI_PORT:-15672}:15672
    volumes:
      - rabbitmq:/var/lib/rabbitmq
    healthcheck:
      <<: *health
      interval: 10s
      # Through the entry point, or root could write the Erlang cookie first and the broker would not start.
      test: [CMD, docker-entrypoint.sh, rabbitmq-diagnostics, -q, check_port_connectivity]

  employee-service:
    <<: *service
    command: [employee-service]
    environment:
      <<: *settings
      DATABASE_URL: postgres://employee:employee@postgres/employee
      HTTP_ADDR: 0.0.0.0:8081
      PEER_URLS: http://recruitment-service:8082,http://asset-service:8083,http://integration-service:8090
      # Passed on only if it is set.
      DATA_KEY:
    ports:
      - 127.0.0.1:${EMPLOYEE_PORT:-8081}:8081
    healthcheck:
      <<: *health
      test: [CMD, employee-service, health]

  recruitment-service:
    <<: *service
    command: [recruitment-service]
    environment:
      <<: *settings
      DATABASE_URL: postgres://recruitment:recruitment@postgres/recruitment
      HTTP_ADDR: 0.0.0.0:8082
      PEER_URLS: http://employee-service:8081,http://asset-service:8083,http://integration-service:8090
    ports:
      - 127.0.0.1:${RECRUITMENT_PORT:-8082}:8082
    healthcheck:
      <<: *health
      test: [CMD, recruitment-service, health]

  asset-service:
    <<: *service
    command: [asset-service]
    environment:
      <<: *settings
      DATABASE_URL: postgres://asset:asset@postgres/asset
      HTTP_ADDR: 0.0.0.0:8083
      PEER_URLS: http://employee-service:8081,http://recruitment-service:8082,http://integration-service:8090
    ports:
      - 127.0.0.1:${ASSET_PORT:-8083}:8083
    healthcheck:
      <<: *health
      test: [CMD, asset-service, health]

  integration-service:
    <<: *service
    command: [integration-service]
    depends_on:
      programs: *built
      databases: { condition: service_completed_successfully }
      rabbitmq: { condition: service_healthy }
    environment:
      <<: *settings
      DATABASE_URL: postgres://integration:integration@postgres/integration
      HTTP_ADDR: 0.0.0.0:8090
      PEER_URLS: http://employee-service:8081,http://recruitment-service:8082,http://asset-service:8083
      # Passed on only if they are set.
      DATA_KEY:
      FEED_RETENTION:
      WEBHOOKS_ENABLED:
      WEBHOOK_ALLOWED_NETWORKS:
      WEBHOOK_RETRY_BASE:
      WEBHOOK_RETRY_MAX:
      WEBHOOK_TIMEOUT:
    # A name for the machine that runs Docker. A receiver there must still be in WEBHOOK_ALLOWED_NETWORKS.
    extra_hosts: ["host.docker.internal:host-gateway"]
    ports:
      - 127.0.0.1:${INTEGRATION_PORT:-8090}:8090
    healthcheck:
      <<: *health
      test: [CMD, integration-service, health]

  desk:
    <<: *service
    command: [desk]
    # It needs no server of its own, and says which service is not answering.
    depends_on:
      programs: *built
    environment:
      <<: [*urls, *hosts]
      HTTP_ADDR: 0.0.0.0:8080
      AUTH_MODE: ${AUTH_MODE:-open}
      TIME_ZONE: ${TIME_ZONE:-UTC}
      PUBLIC_URL: ${PUBLIC_URL:-http://localhost:${DESK_PORT:-8080}}
      # Passed on only if they are set.
      OIDC_ISSUER:
      OIDC_CLIENT_ID:
      OIDC_CLIENT_SECRET:
      OIDC_SCOPES:
      OIDC_AUDIENCE:
      SESSION_SECRET:
    ports:
      - 127.0.0.1:${DESK_PORT:-8080}:8080
    healthcheck:
      <<: *health
      test: [CMD, desk, health]

volumes:
  postgres:
  rabbitmq:
