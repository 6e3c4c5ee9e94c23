# The gateway, Prometheus and Grafana. Keys go in a .env file beside this one: see docs/operations.md.
name: meshgate

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local # it rotates, and the gateway logs a line for each turn

services:
  gateway:
    <<: *service
    build: ..
    read_only: true
    env_file:
      - path: .env # for the variables that the config names, and for OTEL_EXPORTER_OTLP_ENDPOINT
        required: false
    environment:
      MESHGATE_SERVER__API_KEYS: ${MESHGATE_SERVER__API_KEYS:?set it to the keys of callers}
      MESHGATE_SERVER__ADMIN_KEYS: ${MESHGATE_SERVER__ADMIN_KEYS:-}
      GRAFANA_PASSWORD: "" # it is in .env too, and the gateway has no use for it
    volumes:
      - ${GATEWAY_CONFIG:-./config.toml}:/etc/meshgate/config.toml:ro
      - journal:/var/lib/meshgate
    extra_hosts:
      - host.docker.internal:host-gateway
    ports:
      - ${GATEWAY_BIND:-127.0.0.1}:8400:8400
    stop_grace_period: 30s # above server.shutdown_grace; Docker's own 10 s would cut turns off

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.1
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    ports:
      - 127.0.0.1:9090:9090

  grafana:
    <<: *service
    image: grafana/grafana:12.3.1
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it to a password for the admin user of Grafana}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/meshgate.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    ports:
      - 127.0.0.1:3000:3000

volumes:
  journal:
  prometheus:
  grafana:
