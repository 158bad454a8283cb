apiVersion: 1
providers:
  - name: cardclash
    folder: Card Clash
    type: file
    options: { path: /etc/grafana/dashboards }
