# Each service is scraped as the job cardclash-SERVICE. Every alert has a section in docs/operators/runbook.md
# and a case in a *.test.yml. `page` wakes somebody, and `ticket` can wait for the morning.
groups:
  - name: coins
    interval: 5s
    rules:
      - alert: LedgerImbalance
        expr: max(cardclash_ledger_faults) > 0
        labels: { severity: page }
        annotations:
          summary: "{{ $value }} transfers or accounts fail the ledger check."
          runbook: docs/operators/runbook.md#ledgerimbalance

      - alert: LedgerCheckStalled
        expr: sum(increase(cardclash_ledger_checks_total[2m])) == 0 and on () max(cardclash_ready{job="cardclash-wallet"}) == 1
        for: 1m
        labels: { severity: page }
        annotations:
          summary: The wallet is ready, but its ledger check is not finishing.
          runbook: docs/operators/runbook.md#ledgercheckstalled

      - alert: PotConflict
        expr: sum(increase(cardclash_key_conflicts_total[10m])) > 0
        labels: { severity: page }
        annotations:
          summary: An event contradicted a pot on the books. Nothing was paid twice.
          runbook: docs/operators/runbook.md#potconflict

      - alert: MatchUnreadable
        expr: sum(cardclash_unreadable_matches) > 0
        for: 20s
        labels: { severity: page }
        annotations:
          summary: "Live matches whose logs cannot be read: {{ $value }}. Their players can play nothing."
          runbook: docs/operators/runbook.md#matchunreadable

      - alert: ArchiveUnreadable
        expr: sum by (outcome) (increase(cardclash_archive_reads_total{outcome!="ok"}[10m])) > 0
        labels: { severity: ticket }
        annotations:
          summary: "Old matches cannot be read: the archive is {{ $labels.outcome }}."
          runbook: docs/operators/runbook.md#archiveunreadable

      # Ten minutes is well past the longest match.
      - alert: PotStuck
        expr: max(cardclash_oldest_pot_age_seconds and on (instance) cardclash_ready == 1) > 600
        for: 20s
        labels: { severity: page }
        annotations:
          summary: A pot has been open for {{ $value | humanizeDuration }}.
          runbook: docs/operators/runbook.md#potstuck

      # A wallet that is not ready has no figure, or a stale one. 10,000 is the highest default fee.
      - alert: HouseEmpty
        expr: min(cardclash_house_coins and on (instance) cardclash_ready == 1) < 10000
        for: 20s
        labels: { severity: page }
        annotations:
          summary: The house has {{ $value }} coins, so it cannot take every seat.
          runbook: docs/operators/runbook.md#houseempty

      - alert: HouseLow
        expr: 10000 <= min(cardclash_house_coins and on (instance) cardclash_ready == 1) < 1000000
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: The house is down to {{ $value }} coins.
          runbook: docs/operators/runbook.md#houselow

  - name: minting and access
    interval: 15s
    rules:
      - record: cardclash:minted:1h
        expr: sum by (source) (increase(cardclash_minted_coins_total[1h]))

      # Grants and orders grow with the crowd, so each is held against its own past week. A quantile,
      # since one bad hour must not become the norm. Set the floors for your own economy.
      - alert: UnusualMinting
        expr: |
          (
            cardclash:minted:1h{source="order"} > 500000
            or cardclash:minted:1h{source="grant"} > 10000000
          ) unless (
            cardclash:minted:1h <= 3 * quantile_over_time(0.95, cardclash:minted:1h[7d] offset 1h)
          )
          or cardclash:minted:1h{source="adjustment"} > 100000
        labels: { severity: page }
        annotations:
          summary: "Far more coins than usual were minted in the last hour, by {{ $labels.source }}."
          runbook: docs/operators/runbook.md#unusualminting

      - alert: KeyCapReached
        expr: sum(increase(cardclash_orders_total{outcome="over_cap"}[10m])) > 0
        labels: { severity: page }
        annotations:
          summary: An API key has reached its daily cap, so a portal's orders are refused.
          runbook: docs/operators/runbook.md#keycapreached

      - alert: KeyExpiring
        expr: min(cardclash_key_expiry_timestamp_seconds) - time() < 14 * 86400
        labels: { severity: ticket }
        annotations:
          summary: An API key expires within two weeks, or has expired.
          runbook: docs/operators/runbook.md#keyexpiring

      - alert: AccessChanged
        expr: sum by (what) (increase(cardclash_access_changes_total[10m])) > 0
        labels: { severity: ticket }
        annotations:
          summary: "An operator has changed who may do what, by a {{ $labels.what }}."
          runbook: docs/operators/runbook.md#accesschanged

  - name: parts
    interval: 5s
    rules:
      # Service discovery drops a stopped replica, so this cannot be `up == 0`.
      - alert: ServiceDown
        expr: |
          label_replace(absent(up{job="cardclash-gateway"} == 1), "job", "cardclash-gateway", "", "")
          or label_replace(absent(up{job="cardclash-matchmaker"} == 1), "job", "cardclash-matchmaker", "", "")
          or label_replace(absent(up{job="cardclash-match"} == 1), "job", "cardclash-match", "", "")
          or label_replace(absent(up{job="cardclash-wallet"} == 1), "job", "cardclash-wallet", "", "")
        for: 20s
        labels: { severity: page }
        annotations:
          summary: No replica of {{ $labels.job }} answers.
          runbook: docs/operators/runbook.md#servicedown

      - alert: ReplicaDown
        expr: up{job=~"cardclash-.+"} == 0 and on (job) up == 1
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: "{{ $labels.instance }} of {{ $labels.job }} does not answer. Other replicas do."
          runbook: docs/operators/runbook.md#replicadown

      - alert: DatabaseUnreachable
        expr: count by (job) (cardclash_dependency_up{dependency="database"} == 0)
        for: 20s
        labels: { severity: page }
        annotations:
          summary: "{{ $value }} replicas of {{ $labels.job }} cannot use their database."
          runbook: docs/operators/runbook.md#databaseunreachable

      - alert: DatabaseFull
        expr: count by (job) (cardclash_dependency_up{dependency="disk"} == 0)
        for: 20s
        labels: { severity: page }
        annotations:
          summary: The disk of {{ $labels.job }}'s database is full.
          runbook: docs/operators/runbook.md#databasefull

      - alert: StandbyMissing
        expr: count by (job) (cardclash_dependency_up{dependency="standby"} == 0)
        for: 20s
        labels: { severity: page }
        annotations:
          summary: The commits of {{ $labels.job }} wait for a synchronous standby.
          runbook: docs/operators/runbook.md#standbymissing

      - alert: GrantsMissing
        expr: count by (job) (cardclash_dependency_up{dependency="grants"} == 0)
        for: 20s
        labels: { severity: page }
        annotations:
          summary: The database denies {{ $labels.job }} a permission that it needs.
          runbook: docs/operators/runbook.md#grantsmissing

      - alert: WorkerCannotCommit
        expr: count(cardclash_dependency_up{dependency="commits"} == 0)
        for: 20s
        labels: { severity: page }
        annotations:
          summary: "{{ $value }} match workers reach their database, but cannot commit."
          runbook: docs/operators/runbook.md#workercannotcommit

      # A replica that is starting tries NATS only once it has its database.
      - alert: NatsUnreachable
        expr: |
          count(cardclash_dependency_up{dependency="nats"} == 0
            and on (instance) cardclash_dependency_up{dependency="database"} == 1)
        for: 20s
        labels: { severity: page }
        annotations:
          summary: "{{ $value }} replicas cannot reach NATS."
          runbook: docs/operators/runbook.md#natsunreachable

      - alert: NatsPermissionDenied
        expr: count by (job) (cardclash_dependency_up{dependency="nats_permissions"} == 0)
        for: 20s
        labels: { severity: page }
        annotations:
          summary: NATS denies {{ $labels.job }} a subject that it needs.
          runbook: docs/operators/runbook.md#natspermissiondenied

      - alert: JetStreamUnavailable
        expr: count(cardclash_dependency_up{dependency="jetstream"} == 0)
        for: 20s
        labels: { severity: page }
        annotations:
          summary: "{{ $value }} replicas reach NATS, but cannot use JetStream."
          runbook: docs/operators/runbook.md#jetstreamunavailable

      # When the others are all down, they have their own alerts.
      - alert: GatewayIsolated
        expr: cardclash_dependency_up{dependency="backends"} == 0 and on () max(cardclash_ready{job!="cardclash-gateway"}) == 1
        for: 20s
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.instance }} hears no other service, though some are ready."
          runbook: docs/operators/runbook.md#gatewayisolated

      # It measures the result, so it also catches what no probe sees, such as a locked table.
      - alert: NoMatchStarts
        expr: max by (stage) (cardclash_start_overdue_seconds) > 2
        for: 30s
        labels: { severity: page }
        annotations:
          summary: Players are waiting, and a match is {{ $value | humanizeDuration }} overdue for {{ $labels.stage }}.
          runbook: docs/operators/runbook.md#nomatchstarts

      - alert: TournamentStuck
        expr: max(cardclash_tournament_overdue_seconds and on (instance) cardclash_ready == 1) > 60
        for: 1m
        labels: { severity: page }
        annotations:
          summary: A tournament is {{ $value | humanizeDuration }} overdue for its next step, or for the wallet's answer.
          runbook: docs/operators/runbook.md#tournamentstuck

      - alert: SignInProviderDown
        expr: count(cardclash_oidc_provider_down == 1) > 0
        for: 5m
        labels: { severity: page }
        annotations:
          summary: "Gateways that cannot read the OpenID provider's keys: {{ $value }}."
          runbook: docs/operators/runbook.md#signinproviderdown

      - alert: ServiceNotReady
        expr: max by (job) (cardclash_ready) == 0 and min by (job) (cardclash_dependency_up) == 1
        for: 2m
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.job }} reaches its database and NATS, but no replica is ready."
          runbook: docs/operators/runbook.md#servicenotready

      - alert: OutboxStalled
        expr: max by (job) (cardclash_outbox_age_seconds and on (instance) cardclash_dependency_up{dependency="nats"} == 1) > 30
        for: 30s
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.job }} reaches NATS, but JetStream is not taking its events."
          runbook: docs/operators/runbook.md#outboxstalled

      - alert: ConsumerLagging
        expr: max by (consumer) (cardclash_consumer_lag_events) > 1000
        for: 2m
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.consumer }} is {{ $value }} events behind."
          runbook: docs/operators/runbook.md#consumerlagging

      - alert: ConsumerStalled
        expr: max by (job) (cardclash_stalled_consumers) > 0
        for: 1m
        labels: { severity: page }
        annotations:
          summary: JetStream has stopped delivering some events to {{ $labels.job }}.
          runbook: docs/operators/runbook.md#consumerstalled

      - alert: BoardsLagging
        expr: max(cardclash_boards_lag_seconds and on (instance) cardclash_ready == 1) > 600
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: The leaderboards are {{ $value | humanizeDuration }} behind.
          runbook: docs/operators/runbook.md#boardslagging

      - alert: RecordsLagging
        expr: max(cardclash_records_lag_seconds and on (instance) cardclash_ready == 1) > 30
        for: 1m
        labels: { severity: page }
        annotations:
          summary: History and standings are {{ $value | humanizeDuration }} behind the endings.
          runbook: docs/operators/runbook.md#recordslagging

      - alert: RatingsLagging
        expr: max(cardclash_ratings_lag_seconds and on (instance) cardclash_ready == 1) > 60
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: Ratings are {{ $value | humanizeDuration }} behind the sealed endings.
          runbook: docs/operators/runbook.md#ratingslagging

      - alert: SealingLagging
        expr: max by (log) (cardclash_seal_lag_seconds and on (instance) cardclash_ready == 1) > 60
        for: 5m
        labels: { severity: page }
        annotations:
          summary: Sealing of the {{ $labels.log }} is {{ $value | humanizeDuration }} behind.
          runbook: docs/operators/runbook.md#sealinglagging

      # Over a minute, since no gateway reports it while a lease changes hands.
      - record: cardclash:webhook_lag_seconds:max1m
        expr: max by (webhook, log) (max_over_time(cardclash_webhook_lag_seconds[1m]))

      # A new webhook that is working through the history is far behind, but gaining.
      - alert: WebhookBehind
        expr: cardclash:webhook_lag_seconds:max1m > 300 and delta(cardclash:webhook_lag_seconds:max1m[3m]) >= 0
        for: 2m
        labels: { severity: ticket }
        annotations:
          summary: The webhook {{ $labels.webhook }} is behind on the {{ $labels.log }}, and is not catching up.
          runbook: docs/operators/runbook.md#webhookbehind

      - alert: EventsSetAside
        expr: max by (job) (cardclash_set_aside_events) > 0
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.job }} has set {{ $value }} events aside."
          runbook: docs/operators/runbook.md#eventssetaside

      - alert: ReplicaOverloaded
        expr: rate(cardclash_event_loop_lag_seconds_sum[1m]) / rate(cardclash_event_loop_lag_seconds_count[1m]) > 0.05
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: The event loop of {{ $labels.instance }} runs {{ $value | humanizeDuration }} late.
          runbook: docs/operators/runbook.md#replicaoverloaded

      - alert: InternalErrors
        expr: sum by (job) (increase(cardclash_internal_errors_total[15m])) > 0
        labels: { severity: ticket }
        annotations:
          summary: Calls to {{ $labels.job }} have failed on a bug.
          runbook: docs/operators/runbook.md#internalerrors

      - alert: MatchmakingPaused
        expr: max(cardclash_pauses) > 0
        for: 30m
        labels: { severity: ticket }
        annotations:
          summary: New matches have been paused for half an hour.
          runbook: docs/operators/runbook.md#matchmakingpaused

  # Each alert fires when a month's error budget would be gone in two days (14.4 times the allowed
  # rate), both over the last hour and just now. docs/operators/monitoring.md defines the objectives.
  - name: objectives
    interval: 15s
    rules:
      # A stream's code only says why it ended, a pause is an operator's choice, and spectators give way by design.
      - record: cardclash:calls_failed:rate5m
        expr: |
          clamp_min(
            (sum(rate(cardclash_rpcs_total{code=~"INTERNAL|UNAVAILABLE", method!~"Watch|Attach|Spectate"}[5m])) or vector(0))
            + (sum(rate(cardclash_refusals_total{reason="OVERLOADED"}[5m])) or vector(0))
            - (sum(rate(cardclash_spectators_shed_total[5m])) or vector(0))
            - (sum(rate(cardclash_refusals_total{reason="MATCHMAKING_PAUSED"}[5m])) or vector(0)),
          0)
      - record: cardclash:calls:rate5m
        expr: sum(rate(cardclash_rpcs_total{method!~"Watch|Attach|Spectate"}[5m]))
      - record: cardclash:matches_voided:rate5m
        expr: sum(rate(cardclash_matches_ended_total{reason=~"server_restarted|outage|expired"}[5m]))
      - record: cardclash:matches:rate5m
        expr: sum(rate(cardclash_matches_ended_total[5m]))
      - record: cardclash:reveals_slow:rate5m
        expr: sum(rate(cardclash_reveal_seconds_count[5m])) - sum(rate(cardclash_reveal_seconds_bucket{le="0.1"}[5m]))
      - record: cardclash:reveals:rate5m
        expr: sum(rate(cardclash_reveal_seconds_count[5m]))

      - alert: CallsFailing
        expr: |
          cardclash:calls_failed:rate5m / cardclash:calls:rate5m > 14.4 * 0.001
          and sum_over_time(cardclash:calls_failed:rate5m[1h]) / sum_over_time(cardclash:calls:rate5m[1h]) > 14.4 * 0.001
        for: 2m
        labels: { severity: page }
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls fail through a fault of ours."
          runbook: docs/operators/runbook.md#callsfailing

      - alert: MatchesVoided
        expr: |
          cardclash:matches_voided:rate5m / cardclash:matches:rate5m > 14.4 * 0.001
          and sum_over_time(cardclash:matches_voided:rate5m[1h]) / sum_over_time(cardclash:matches:rate5m[1h]) > 14.4 * 0.001
        for: 2m
        labels: { severity: page }
        annotations:
          summary: "{{ $value | humanizePercentage }} of matches are voided by a fault of ours."
          runbook: docs/operators/runbook.md#matchesvoided

      - alert: RevealsSlow
        expr: |
          cardclash:reveals_slow:rate5m / cardclash:reveals:rate5m > 14.4 * 0.01
          and sum_over_time(cardclash:reveals_slow:rate5m[1h]) / sum_over_time(cardclash:reveals:rate5m[1h]) > 14.4 * 0.01
        for: 5m
        labels: { severity: page }
        annotations:
          summary: "{{ $value | humanizePercentage }} of reveals take more than 100 ms."
          runbook: docs/operators/runbook.md#revealsslow
