# promtool test rules deploy/prometheus/minting.test.yml
# As rules.test.yml, for the alerts that look at hours. At that file's interval they would take minutes.
rule_files: [rules.yml]
evaluation_interval: 5m

tests:
  - name: with no past to go by, each source of coins has its floor
    interval: 5m
    input_series:
      - series: cardclash_minted_coins_total{instance="w1", source="order"}
        values: 0 350000 350000 600000x14
      - series: cardclash_minted_coins_total{instance="w1", source="grant"}
        values: 0 7000000 7000000 11000000x14
      - series: cardclash_minted_coins_total{instance="w1", source="adjustment"}
        values: 0 70000 70000 150000x14
    alert_rule_test:
      - { alertname: UnusualMinting, eval_time: 10m }
      - alertname: UnusualMinting
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: page, source: order }
            exp_annotations:
              summary: "Far more coins than usual were minted in the last hour, by order."
              runbook: docs/operators/runbook.md#unusualminting
          - exp_labels: { severity: page, source: grant }
            exp_annotations:
              summary: "Far more coins than usual were minted in the last hour, by grant."
              runbook: docs/operators/runbook.md#unusualminting
          - exp_labels: { severity: page, source: adjustment }
            exp_annotations:
              summary: "Far more coins than usual were minted in the last hour, by adjustment."
              runbook: docs/operators/runbook.md#unusualminting
      - { alertname: UnusualMinting, eval_time: 80m }

  - name: a busy shop is usual, and a leap in its orders is not
    interval: 5m
    input_series:
      - series: cardclash_minted_coins_total{instance="w1", source="order"}
        values: 0+250000x24 25000000+250000x2
    alert_rule_test:
      - { alertname: UnusualMinting, eval_time: 120m }
      - alertname: UnusualMinting
        eval_time: 130m
        exp_alerts:
          - exp_labels: { severity: page, source: order }
            exp_annotations:
              summary: "Far more coins than usual were minted in the last hour, by order."
              runbook: docs/operators/runbook.md#unusualminting

  - name: an order that a key's cap refuses pages
    interval: 5m
    input_series:
      - series: cardclash_orders_total{instance="w1", outcome="over_cap"}
        values: 0 0 1x4
      - series: cardclash_orders_total{instance="w1", outcome="purchase"}
        values: 0+5x6
    alert_rule_test:
      - { alertname: KeyCapReached, eval_time: 5m }
      - alertname: KeyCapReached
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: page }
            exp_annotations:
              summary: "An API key has reached its daily cap, so a portal's orders are refused."
              runbook: docs/operators/runbook.md#keycapreached
      - { alertname: KeyCapReached, eval_time: 25m }

  - name: a key that expires in two weeks is a ticket until it is revoked
    interval: 5m
    input_series:
      - series: cardclash_key_expiry_timestamp_seconds{instance="g1"}
        values: 1210000x3 +Inf
    alert_rule_test:
      - { alertname: KeyExpiring, eval_time: 5m }
      - alertname: KeyExpiring
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: ticket }
            exp_annotations:
              summary: "An API key expires within two weeks, or has expired."
              runbook: docs/operators/runbook.md#keyexpiring
      - { alertname: KeyExpiring, eval_time: 20m }

  - name: a change of role is a ticket
    interval: 5m
    input_series:
      - series: cardclash_access_changes_total{instance="g1", what="role"}
        values: 0 0 1x4
      - series: cardclash_access_changes_total{instance="g1", what="key"}
        values: 0x6
    alert_rule_test:
      - { alertname: AccessChanged, eval_time: 5m }
      - alertname: AccessChanged
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: ticket, what: role }
            exp_annotations:
              summary: "An operator has changed who may do what, by a role."
              runbook: docs/operators/runbook.md#accesschanged
      - { alertname: AccessChanged, eval_time: 25m }
