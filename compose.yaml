# A cluster on one machine: a server, three workers, Postgres and Temporal's development server.
# Put PLANLOOM_TOKEN, POSTGRES_PASSWORD (letters and digits) and the LLM_ settings in .env, then run
# `docker compose up --build`. See docs/reference/deployment.md.
x-planloom: &planloom
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 40s
  # Docker's default profiles deny the namespaces and mounts of the shell's sandbox.
  security_opt: ["seccomp=unconfined", "apparmor=unconfined", "no-new-privileges=true"]
  cap_drop: [ALL]
  env_file: .env
  environment:
    PLANLOOM_HOME: /data
    PLANLOOM_TOKEN: ${PLANLOOM_TOKEN:?Set PLANLOOM_TOKEN in .env}
    PLANLOOM_DATABASE_URL: postgresql://planloom:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}@postgres/planloom
    PLANLOOM_TEMPORAL_ADDRESS: temporal:7233
  volumes:
    - workspace:/workspace
    - data:/data
    - models:/home/planloom/.cache
  depends_on:
    postgres: { condition: service_healthy }
    temporal: { condition: service_healthy }

services:
  server:
    <<: *planloom
    ports: ["127.0.0.1:8000:8000"]

  worker:
    <<: *planloom
    command: [worker]
    deploy: { replicas: 3 }

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: planloom
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, planloom]
      interval: 2s
      retries: 30

  temporal:
    image: temporalio/temporal
    restart: unless-stopped
    command: server start-dev --headless --ip 0.0.0.0 --db-filename /home/temporal/temporal.db --sqlite-pragma journal_mode=WAL
    environment:
      TEMPORAL_VERSION_CHECK_DISABLED: "1"
    volumes: ["temporal:/home/temporal"]
    healthcheck:
      test: [CMD, temporal, operator, namespace, describe, --namespace, default]
      interval: 2s
      retries: 30

volumes:
  workspace:
  data:
  models:
  postgres:
  temporal:
