# For deploy/compose.yaml, whose DNS has one address for each replica.
global:
  scrape_interval: 5s

rule_files: [rules.yml]

scrape_configs:
  - job_name: cardclash-gateway
    dns_sd_configs: [{ names: [gateway], type: A, port: 9464, refresh_interval: 5s }]
  - job_name: cardclash-matchmaker
    dns_sd_configs: [{ names: [matchmaker], type: A, port: 9464, refresh_interval: 5s }]
  - job_name: cardclash-match
    dns_sd_configs: [{ names: [match], type: A, port: 9464, refresh_interval: 5s }]
  - job_name: cardclash-wallet
    dns_sd_configs: [{ names: [wallet], type: A, port: 9464, refresh_interval: 5s }]
