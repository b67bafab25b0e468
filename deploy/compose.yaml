# Two servers, one git remote and one index. See docs/github.md.
name: hippo

x-server: &server
  build: ..
  restart: unless-stopped
  stop_grace_period: 1m # for the last sync
  depends_on:
    index:
      condition: service_healthy
  environment:
    VAULT_REMOTE: ${VAULT_REMOTE:?the vault's git URL}
    HIPPO_GITHUB_TOKEN: ${HIPPO_GITHUB_TOKEN:-}
    HIPPO_INDEX_URL: postgresql://hippo@index/hippo
    PGPASSWORD: ${INDEX_PASSWORD:?any long password}
    HIPPO_LLM_PROVIDER: ${HIPPO_LLM_PROVIDER:-}
    HIPPO_LLM_MODEL: ${HIPPO_LLM_MODEL:-}
    HIPPO_LLM_API_KEY: ${HIPPO_LLM_API_KEY:-}

services:
  one:
    <<: *server
    command: [--sleep-every, 24h, --sleep-after, "200"]
    ports: ["127.0.0.1:8765:8765"]
    volumes: ["one:/data", "tokens:/tokens"]
  two:
    <<: *server
    ports: ["127.0.0.1:8766:8765"]
    volumes: ["two:/data", "tokens:/tokens"]
  index:
    image: pgvector/pgvector:0.8.1-pg18
    restart: unless-stopped
    environment:
      POSTGRES_USER: hippo
      POSTGRES_PASSWORD: ${INDEX_PASSWORD:?any long password}
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, hippo]
      interval: 2s
      retries: 30
    volumes: ["index:/var/lib/postgresql"]

volumes:
  one:
  two:
  tokens:
  index:
