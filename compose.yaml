# Two proxies, on 127.0.0.1:8080 and :8081, in front of three slow endpoints. See docs/deploy.md.
x-fairkeel: &fairkeel
  image: ${IMAGE:-fairkeel}
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

x-proxy: &proxy
  <<: *fairkeel
  command: [proxy, --workers=2, --drain-timeout=30s]
  stop_grace_period: 45s
  environment:
    FAIRKEEL_REDIS: redis://redis
  networks: [state, traffic]
  depends_on:
    redis: {condition: service_healthy}

services:
  redis:
    <<: *fairkeel
    build: .
    entrypoint: [redis-server, --protected-mode, "no", --dir, /var/lib/fairkeel, --appendonly, "yes"]
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 2s
    networks: [state]
    volumes: ["redis:/var/lib/fairkeel"]

  control:
    <<: *fairkeel
    command: [control, --config=/etc/fairkeel/fairkeel.yaml]
    environment:
      FAIRKEEL_REDIS: redis://redis
    networks: [state]
    # The folder: a mounted file would not follow an editor that saves by renaming.
    volumes: ["./conf/compose:/etc/fairkeel:ro"]
    depends_on:
      redis: {condition: service_healthy}

  proxy-1:
    <<: *proxy
    ports: ["127.0.0.1:${PORT_1:-8080}:8080"]

  proxy-2:
    <<: *proxy
    ports: ["127.0.0.1:${PORT_2:-8081}:8080"]

  backends:
    <<: *fairkeel
    entrypoint: [python, -m, fairkeel.demo.echo, --delay=0.05]
    command: [--listen=0.0.0.0:9001, --listen=0.0.0.0:9002, --listen=0.0.0.0:9003]
    healthcheck:
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/9003"]
    networks: [traffic]

networks:
  state:  # Redis has no password, so only Fairkeel is on it
    internal: true
  traffic:

volumes:
  redis:
