apiVersion: 1
providers:
  - name: meshgate
    type: file
    options:
      path: /etc/grafana/dashboards
