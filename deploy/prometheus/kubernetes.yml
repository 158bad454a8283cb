# For a Prometheus in the namespace `monitoring` that may list and watch pods in `cardclash`.
global:
  scrape_interval: 5s

rule_files: [rules.yml]

scrape_configs:
  - job_name: cardclash
    kubernetes_sd_configs:
      - role: pod
        namespaces: { names: [cardclash] }
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_container_port_name]
        regex: metrics
        action: keep
      - source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_name]
        target_label: job
        replacement: cardclash-$1
      - source_labels: [__meta_kubernetes_pod_name]
        target_label: instance
