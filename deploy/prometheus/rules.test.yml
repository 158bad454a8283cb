# promtool test rules deploy/prometheus/rules.test.yml
# Each case has its alert quiet, then firing, then clear.
rule_files: [rules.yml]
evaluation_interval: 10s

tests:
  - name: one fault in the ledger pages at once
    interval: 10s
    input_series:
      - series: cardclash_ledger_faults{job="cardclash-wallet", instance="w1"}
        values: 0 0 2 2 0
    alert_rule_test:
      - { alertname: LedgerImbalance, eval_time: 15s }
      - alertname: LedgerImbalance
        eval_time: 20s
        exp_alerts:
          - exp_labels: { severity: page }
            exp_annotations:
              summary: 2 transfers or accounts fail the ledger check.
              runbook: docs/operators/runbook.md#ledgerimbalance
      - { alertname: LedgerImbalance, eval_time: 40s }

  - name: a ready wallet that stops checking pages
    interval: 10s
    input_series:
      - series: cardclash_ready{job="cardclash-wallet", instance="w1"}
        values: 1x200
      - series: cardclash_ledger_checks_total{job="cardclash-wallet", instance="w1"}
        values: 0+2x12 24x24 26+2x12
    alert_rule_test:
      - { alertname: LedgerCheckStalled, eval_time: 3m }
      - alertname: LedgerCheckStalled
        eval_time: 5m30s
        exp_alerts:
          - exp_labels: { severity: page }
            exp_annotations:
              summary: The wallet is ready, but its ledger check is not finishing.
              runbook: docs/operators/runbook.md#ledgercheckstalled
      - { alertname: LedgerCheckStalled, eval_time: 7m }

  - name: one conflict pages
    interval: 10s
    input_series:
      - series: cardclash_key_conflicts_total{job="cardclash-wallet", instance="w1"}
        values: 0x5 1x80
    alert_rule_test:
      - { alertname: PotConflict, eval_time: 50s }
      - alertname: PotConflict
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: page }
            exp_annotations:
              summary: An event contradicted a pot on the books. Nothing was paid twice.
              runbook: docs/operators/runbook.md#potconflict
      - { alertname: PotConflict, eval_time: 12m }

  - name: the longest match is not stuck, but a pot of ten minutes is
    interval: 10s
    input_series:
      - series: cardclash_ready{job="cardclash-wallet", instance="w1"}
        values: 1x200
      - series: cardclash_oldest_pot_age_seconds{job="cardclash-wallet", instance="w1"}
        values: 0+10x70 0
    alert_rule_test:
      - { alertname: PotStuck, eval_time: 8m }
      - alertname: PotStuck
        eval_time: 11m
        exp_alerts:
          - exp_labels: { severity: page }
            exp_annotations:
              summary: A pot has been open for 11m 0s.
              runbook: docs/operators/runbook.md#potstuck
      - { alertname: PotStuck, eval_time: 12m }

  - name: an unreadable match pages until it is voided
    interval: 10s
    input_series:
      - series: cardclash_unreadable_matches{job="cardclash-match", instance="m1"}
        values: 0 1x5 0
    alert_rule_test:
      - { alertname: MatchUnreadable, eval_time: 10s }
      - alertname: MatchUnreadable
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: page }
            exp_annotations:
              summary: "Live matches whose logs cannot be read: 1. Their players can play nothing."
              runbook: docs/operators/runbook.md#matchunreadable
      - { alertname: MatchUnreadable, eval_time: 90s }

  - name: a read of the archive that fails is pointed out, and those that work are not
    interval: 10s
    input_series:
      - series: cardclash_archive_reads_total{job="cardclash-match", instance="m1", outcome="ok"}
        values: 0+5x12
      - series: cardclash_archive_reads_total{job="cardclash-match", instance="m1", outcome="away"}
        values: 0x6 1x6
    alert_rule_test:
      - { alertname: ArchiveUnreadable, eval_time: 50s }
      - alertname: ArchiveUnreadable
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: ticket, outcome: away }
            exp_annotations:
              summary: "Old matches cannot be read: the archive is away."
              runbook: docs/operators/runbook.md#archiveunreadable

  - name: an empty house pages, but not the zero of a wallet that is starting
    interval: 10s
    input_series:
      - series: cardclash_ready{job="cardclash-wallet", instance="w1"}
        values: 0x6 1x20
      - series: cardclash_house_coins{job="cardclash-wallet", instance="w1"}
        values: 0x6 50x5 20000
    alert_rule_test:
      - { alertname: HouseEmpty, eval_time: 1m }
      - alertname: HouseEmpty
        eval_time: 100s
        exp_alerts:
          - exp_labels: { severity: page }
            exp_annotations:
              summary: The house has 50 coins, so it cannot take every seat.
              runbook: docs/operators/runbook.md#houseempty
      - { alertname: HouseEmpty, eval_time: 130s }

  - name: a low house is a ticket until it is empty
    interval: 10s
    input_series:
      - series: cardclash_ready{job="cardclash-wallet", instance="w1"}
        values: 1x200
      - series: cardclash_house_coins{job="cardclash-wallet", instance="w1"}
        values: 500000x70 0
    alert_rule_test:
      - { alertname: HouseLow, eval_time: 9m }
      - alertname: HouseLow
        eval_time: 11m
        exp_alerts:
          - exp_labels: { severity: ticket }
            exp_annotations:
              summary: The house is down to 500000 coins.
              runbook: docs/operators/runbook.md#houselow
      - { alertname: HouseLow, eval_time: 12m }

  - name: a service is down when its last replica fails or vanishes
    interval: 10s
    input_series:
      - series: up{job="cardclash-gateway"}
        values: 1x30
      - series: up{job="cardclash-matchmaker"}
        values: 1x30
      - series: up{job="cardclash-match"}
        values: 1x30
      - series: up{job="cardclash-wallet", instance="w1"}
        values: 0x30
      - series: up{job="cardclash-wallet", instance="w2"}
        values: 1x5 stale _x5 1x10
    alert_rule_test:
      - { alertname: ServiceDown, eval_time: 70s }
      - alertname: ServiceDown
        eval_time: 90s
        exp_alerts:
          - exp_labels: { severity: page, job: cardclash-wallet }
            exp_annotations:
              summary: No replica of cardclash-wallet answers.
              runbook: docs/operators/runbook.md#servicedown
      - { alertname: ServiceDown, eval_time: 130s }

  - name: one replica of several is a ticket
    interval: 10s
    input_series:
      - series: up{job="cardclash-wallet", instance="w1"}
        values: 0x40 1
      - series: up{job="cardclash-wallet", instance="w2"}
        values: 1x50
    alert_rule_test:
      - { alertname: ReplicaDown, eval_time: 4m }
      - alertname: ReplicaDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: ticket, job: cardclash-wallet, instance: w1 }
            exp_annotations:
              summary: w1 of cardclash-wallet does not answer. Other replicas do.
              runbook: docs/operators/runbook.md#replicadown
      - { alertname: ReplicaDown, eval_time: 7m }

  - name: a database that stays away pages, but not a blip
    interval: 10s
    input_series:
      - series: cardclash_dependency_up{job="cardclash-wallet", instance="w1", dependency="database"}
        values: 1 0 1 0x4 1
    alert_rule_test:
      - { alertname: DatabaseUnreachable, eval_time: 35s }
      - alertname: DatabaseUnreachable
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: page, job: cardclash-wallet }
            exp_annotations:
              summary: 1 replicas of cardclash-wallet cannot use their database.
              runbook: docs/operators/runbook.md#databaseunreachable
      - { alertname: DatabaseUnreachable, eval_time: 80s }

  - name: a full disk pages, but not a blip
    interval: 10s
    input_series:
      - series: cardclash_dependency_up{job="cardclash-match", instance="m1", dependency="disk"}
        values: 1 0 1 0x4 1
    alert_rule_test:
      - { alertname: DatabaseFull, eval_time: 35s }
      - alertname: DatabaseFull
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: page, job: cardclash-match }
            exp_annotations:
              summary: The disk of cardclash-match's database is full.
              runbook: docs/operators/runbook.md#databasefull
      - { alertname: DatabaseFull, eval_time: 80s }

  - name: a missing standby pages, but not a blip
    interval: 10s
    input_series:
      - series: cardclash_dependency_up{job="cardclash-match", instance="m1", dependency="standby"}
        values: 1 0 1 0x4 1
    alert_rule_test:
      - { alertname: StandbyMissing, eval_time: 35s }
      - alertname: StandbyMissing
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: page, job: cardclash-match }
            exp_annotations:
              summary: The commits of cardclash-match wait for a synchronous standby.
              runbook: docs/operators/runbook.md#standbymissing
      - { alertname: StandbyMissing, eval_time: 80s }

  - name: a lost grant pages, but not a blip
    interval: 10s
    input_series:
      - series: cardclash_dependency_up{job="cardclash-match", instance="m1", dependency="grants"}
        values: 1 0 1 0x4 1
    alert_rule_test:
      - { alertname: GrantsMissing, eval_time: 35s }
      - alertname: GrantsMissing
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: page, job: cardclash-match }
            exp_annotations:
              summary: The database denies cardclash-match a permission that it needs.
              runbook: docs/operators/runbook.md#grantsmissing
      - { alertname: GrantsMissing, eval_time: 80s }

  - name: a worker that cannot commit pages, but not a blip
    interval: 10s
    input_series:
      - series: cardclash_dependency_up{job="cardclash-match", instance="m1", dependency="commits"}
        values: 1 0 1 0x4 1
    alert_rule_test:
      - { alertname: WorkerCannotCommit, eval_time: 35s }
      - alertname: WorkerCannotCommit
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: page }
            exp_annotations:
              summary: 1 match workers reach their database, but cannot commit.
              runbook: docs/operators/runbook.md#workercannotcommit
      - { alertname: WorkerCannotCommit, eval_time: 80s }

  - name: a denied subject pages, but not a blip
    interval: 10s
    input_series:
      - series: cardclash_dependency_up{job="cardclash-match", instance="m1", dependency="nats_permissions"}
        values: 1 0 1 0x4 1
    alert_rule_test:
      - { alertname: NatsPermissionDenied, eval_time: 35s }
      - alertname: NatsPermissionDenied
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: page, job: cardclash-match }
            exp_annotations:
              summary: NATS denies cardclash-match a subject that it needs.
              runbook: docs/operators/runbook.md#natspermissiondenied
      - { alertname: NatsPermissionDenied, eval_time: 80s }

  - name: a lost JetStream pages, but not a blip
    interval: 10s
    input_series:
      - series: cardclash_dependency_up{job="cardclash-match", instance="m1", dependency="jetstream"}
        values: 1 0 1 0x4 1
    alert_rule_test:
      - { alertname: JetStreamUnavailable, eval_time: 35s }
      - alertname: JetStreamUnavailable
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: page }
            exp_annotations:
              summary: 1 replicas reach NATS, but cannot use JetStream.
              runbook: docs/operators/runbook.md#jetstreamunavailable
      - { alertname: JetStreamUnavailable, eval_time: 80s }

  - name: a gateway that hears nobody pages only while there is somebody to hear
    interval: 10s
    input_series:
      - series: cardclash_dependency_up{job="cardclash-gateway", instance="g1", dependency="backends"}
        values: 0x10 1
      - series: cardclash_ready{job="cardclash-gateway", instance="g1"}
        values: 1x11
      - series: cardclash_ready{job="cardclash-wallet", instance="w1"}
        values: 0x5 1x5
    alert_rule_test:
      - { alertname: GatewayIsolated, eval_time: 50s }
      - alertname: GatewayIsolated
        eval_time: 90s
        exp_alerts:
          - exp_labels: { severity: page, job: cardclash-gateway, instance: g1, dependency: backends }
            exp_annotations:
              summary: g1 hears no other service, though some are ready.
              runbook: docs/operators/runbook.md#gatewayisolated
      - { alertname: GatewayIsolated, eval_time: 2m }

  - name: an overdue match pages, but not a waiting player, a busy queue or a short stall
    interval: 10s
    input_series:
      - series: cardclash_waiting_players{instance="k1", place="queue"}
        values: 1x20
      - series: cardclash_start_overdue_seconds{instance="k1", stage="pairing"}
        values: 0.3x20
      - series: cardclash_start_overdue_seconds{instance="k1", stage="hosting"}
        values: 0x4 5 15 0 10+10x5 0x6
    alert_rule_test:
      - { alertname: NoMatchStarts, eval_time: 40s }
      - { alertname: NoMatchStarts, eval_time: 65s }
      - alertname: NoMatchStarts
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: page, stage: hosting }
            exp_annotations:
              summary: Players are waiting, and a match is 50s overdue for hosting.
              runbook: docs/operators/runbook.md#nomatchstarts
      - { alertname: NoMatchStarts, eval_time: 150s }

  - name: a tournament that stays overdue pages, but not by a replica that is cut off
    interval: 30s
    input_series:
      - series: cardclash_tournament_overdue_seconds{instance="k1"}
        values: 0 30 70 0 90+30x3 0
      - series: cardclash_ready{instance="k1"}
        values: 1x8
      - series: cardclash_tournament_overdue_seconds{instance="k2"}
        values: 500x8
      - series: cardclash_ready{instance="k2"}
        values: 0x8
    alert_rule_test:
      - { alertname: TournamentStuck, eval_time: 2m }
      - alertname: TournamentStuck
        eval_time: 200s
        exp_alerts:
          - exp_labels: { severity: page }
            exp_annotations:
              summary: A tournament is 2m 30s overdue for its next step, or for the wallet's answer.
              runbook: docs/operators/runbook.md#tournamentstuck
      - { alertname: TournamentStuck, eval_time: 4m }

  - name: NATS is blamed only once the replica has its database
    interval: 10s
    input_series:
      - series: cardclash_dependency_up{job="cardclash-wallet", instance="w1", dependency="database"}
        values: 0x5 1x10
      - series: cardclash_dependency_up{job="cardclash-wallet", instance="w1", dependency="nats"}
        values: 0x10 1
    alert_rule_test:
      - { alertname: NatsUnreachable, eval_time: 50s }
      - alertname: NatsUnreachable
        eval_time: 90s
        exp_alerts:
          - exp_labels: { severity: page }
            exp_annotations:
              summary: 1 replicas cannot reach NATS.
              runbook: docs/operators/runbook.md#natsunreachable
      - { alertname: NatsUnreachable, eval_time: 2m }

  - name: a service that reaches everything and is never ready pages
    interval: 10s
    input_series:
      - series: cardclash_dependency_up{job="cardclash-wallet", instance="w1", dependency="nats"}
        values: 0x17 1x30
      - series: cardclash_ready{job="cardclash-wallet", instance="w1"}
        values: 0x35 1x12
    alert_rule_test:
      - { alertname: ServiceNotReady, eval_time: 170s }
      - alertname: ServiceNotReady
        eval_time: 330s
        exp_alerts:
          - exp_labels: { severity: page, job: cardclash-wallet }
            exp_annotations:
              summary: cardclash-wallet reaches its database and NATS, but no replica is ready.
              runbook: docs/operators/runbook.md#servicenotready
      - { alertname: ServiceNotReady, eval_time: 7m }

  - name: an old outbox pages only while NATS is reachable
    interval: 10s
    input_series:
      - series: cardclash_dependency_up{job="cardclash-wallet", instance="w1", dependency="nats"}
        values: 0x11 1x20
      - series: cardclash_outbox_age_seconds{job="cardclash-wallet", instance="w1"}
        values: 0+10x18 0
    alert_rule_test:
      - { alertname: OutboxStalled, eval_time: 110s }
      - alertname: OutboxStalled
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: page, job: cardclash-wallet }
            exp_annotations:
              summary: cardclash-wallet reaches NATS, but JetStream is not taking its events.
              runbook: docs/operators/runbook.md#outboxstalled
      - { alertname: OutboxStalled, eval_time: 200s }

  - name: records that stay behind page, by the figure of a replica that is ready
    interval: 10s
    input_series:
      - series: cardclash_ready{job="cardclash-match", instance="m1"}
        values: 1x20
      - series: cardclash_records_lag_seconds{job="cardclash-match", instance="m1"}
        values: 0+10x12 0x7
      - series: cardclash_ready{job="cardclash-match", instance="m2"}
        values: 0x20
      - series: cardclash_records_lag_seconds{job="cardclash-match", instance="m2"}
        values: 500x20
    alert_rule_test:
      - { alertname: RecordsLagging, eval_time: 90s }
      - alertname: RecordsLagging
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: page }
            exp_annotations:
              summary: History and standings are 2m 0s behind the endings.
              runbook: docs/operators/runbook.md#recordslagging
      - { alertname: RecordsLagging, eval_time: 3m }

  - name: leaderboards that stay behind for longer than a rebuild takes make a ticket
    interval: 1m
    input_series:
      - series: cardclash_ready{job="cardclash-match", instance="m1"}
        values: 1x20
      - series: cardclash_boards_lag_seconds{job="cardclash-match", instance="m1"}
        values: 0+60x20
    alert_rule_test:
      - { alertname: BoardsLagging, eval_time: 15m }
      - alertname: BoardsLagging
        eval_time: 17m
        exp_alerts:
          - exp_labels: { severity: ticket }
            exp_annotations:
              summary: The leaderboards are 17m 0s behind.
              runbook: docs/operators/runbook.md#boardslagging

  - name: ratings that stay behind open a ticket
    interval: 1m
    input_series:
      - series: cardclash_ready{job="cardclash-match", instance="m1"}
        values: 1x15
      - series: cardclash_ratings_lag_seconds{job="cardclash-match", instance="m1"}
        values: 120x12 0x2
    alert_rule_test:
      - { alertname: RatingsLagging, eval_time: 9m }
      - alertname: RatingsLagging
        eval_time: 11m
        exp_alerts:
          - exp_labels: { severity: ticket }
            exp_annotations:
              summary: Ratings are 2m 0s behind the sealed endings.
              runbook: docs/operators/runbook.md#ratingslagging
      - { alertname: RatingsLagging, eval_time: 14m }

  - name: a consumer that stays behind pages
    interval: 10s
    input_series:
      - series: cardclash_consumer_lag_events{job="cardclash-wallet", instance="w1", consumer="wallet-ended"}
        values: 2000x15 3
    alert_rule_test:
      - { alertname: ConsumerLagging, eval_time: 1m }
      - alertname: ConsumerLagging
        eval_time: 140s
        exp_alerts:
          - exp_labels: { severity: page, consumer: wallet-ended }
            exp_annotations:
              summary: wallet-ended is 2000 events behind.
              runbook: docs/operators/runbook.md#consumerlagging
      - { alertname: ConsumerLagging, eval_time: 3m }

  - name: a consumer that stays stalled pages
    interval: 10s
    input_series:
      - series: cardclash_stalled_consumers{job="cardclash-wallet", instance="w1"}
        values: 1 0 2x10 0
    alert_rule_test:
      - { alertname: ConsumerStalled, eval_time: 70s }
      - alertname: ConsumerStalled
        eval_time: 100s
        exp_alerts:
          - exp_labels: { severity: page, job: cardclash-wallet }
            exp_annotations:
              summary: JetStream has stopped delivering some events to cardclash-wallet.
              runbook: docs/operators/runbook.md#consumerstalled
      - { alertname: ConsumerStalled, eval_time: 3m }

  - name: an event set aside pages at once
    interval: 10s
    input_series:
      - series: cardclash_set_aside_events{job="cardclash-wallet", instance="w1"}
        values: 0 0 3 0
    alert_rule_test:
      - { alertname: EventsSetAside, eval_time: 15s }
      - alertname: EventsSetAside
        eval_time: 20s
        exp_alerts:
          - exp_labels: { severity: page, job: cardclash-wallet }
            exp_annotations:
              summary: cardclash-wallet has set 3 events aside.
              runbook: docs/operators/runbook.md#eventssetaside
      - { alertname: EventsSetAside, eval_time: 30s }

  - name: a late event loop is a ticket
    interval: 10s
    input_series:
      - series: cardclash_event_loop_lag_seconds_sum{job="cardclash-wallet", instance="w1"}
        values: 0+10x40 400x20
      - series: cardclash_event_loop_lag_seconds_count{job="cardclash-wallet", instance="w1"}
        values: 0+20x60
    alert_rule_test:
      - { alertname: ReplicaOverloaded, eval_time: 4m }
      - alertname: ReplicaOverloaded
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: ticket, job: cardclash-wallet, instance: w1 }
            exp_annotations:
              summary: The event loop of w1 runs 500ms late.
              runbook: docs/operators/runbook.md#replicaoverloaded
      - { alertname: ReplicaOverloaded, eval_time: 9m }

  - name: one bug is a ticket
    interval: 10s
    input_series:
      - series: cardclash_internal_errors_total{job="cardclash-wallet", instance="w1"}
        values: 0x5 1x120
    alert_rule_test:
      - { alertname: InternalErrors, eval_time: 50s }
      - alertname: InternalErrors
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: ticket, job: cardclash-wallet }
            exp_annotations:
              summary: Calls to cardclash-wallet have failed on a bug.
              runbook: docs/operators/runbook.md#internalerrors
      - { alertname: InternalErrors, eval_time: 17m }

  - name: a forgotten pause is a ticket
    interval: 1m
    input_series:
      - series: cardclash_pauses
        values: 1x32 0
    alert_rule_test:
      - { alertname: MatchmakingPaused, eval_time: 29m }
      - alertname: MatchmakingPaused
        eval_time: 31m
        exp_alerts:
          - exp_labels: { severity: ticket }
            exp_annotations:
              summary: New matches have been paused for half an hour.
              runbook: docs/operators/runbook.md#matchmakingpaused
      - { alertname: MatchmakingPaused, eval_time: 34m }

  - name: failed calls page, but not pauses or closed streams
    interval: 1m
    input_series:
      - series: cardclash_rpcs_total{method="JoinQueue", code="OK"}
        values: 0+90x35
      - series: cardclash_rpcs_total{method="JoinQueue", code="UNAVAILABLE"}
        values: 0+10x20 200x14
      - series: cardclash_refusals_total{reason="MATCHMAKING_PAUSED"}
        values: 0+10x10 100x24
      - series: cardclash_rpcs_total{method="Attach", code="UNAVAILABLE"}
        values: 0+500x35
    alert_rule_test:
      - { alertname: CallsFailing, eval_time: 10m }
      - alertname: CallsFailing
        eval_time: 19m
        exp_alerts:
          - exp_labels: { severity: page }
            exp_annotations:
              summary: 10% of calls fail through a fault of ours.
              runbook: docs/operators/runbook.md#callsfailing
      - { alertname: CallsFailing, eval_time: 28m }

  - name: our voids page, but not players' early exits
    interval: 1m
    input_series:
      - series: cardclash_matches_ended_total{reason="left_early"}
        values: 0+90x35
      - series: cardclash_matches_ended_total{reason="outage"}
        values: 0x9 0+10x10 100x14
    alert_rule_test:
      - { alertname: MatchesVoided, eval_time: 10m }
      - alertname: MatchesVoided
        eval_time: 19m
        exp_alerts:
          - exp_labels: { severity: page }
            exp_annotations:
              summary: 10% of matches are voided by a fault of ours.
              runbook: docs/operators/runbook.md#matchesvoided
      - { alertname: MatchesVoided, eval_time: 28m }

  - name: sealing that stays behind pages
    interval: 1m
    input_series:
      - series: cardclash_seal_lag_seconds{instance="a",log="ledger"}
        values: 1x4 120x9 1x5
      - series: cardclash_ready{instance="a"}
        values: 1x20
    alert_rule_test:
      - { alertname: SealingLagging, eval_time: 8m }
      - alertname: SealingLagging
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: page, log: ledger }
            exp_annotations:
              summary: Sealing of the ledger is 2m 0s behind.
              runbook: docs/operators/runbook.md#sealinglagging
      - { alertname: SealingLagging, eval_time: 18m }

  - name: a provider that stays away pages
    interval: 1m
    input_series:
      - series: cardclash_oidc_provider_down{instance="a"}
        values: 0 1 1 0 1x7 0x3
      - series: cardclash_oidc_provider_down{instance="b"}
        values: 0x15
    alert_rule_test:
      - { alertname: SignInProviderDown, eval_time: 7m }
      - alertname: SignInProviderDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: page }
            exp_annotations:
              summary: "Gateways that cannot read the OpenID provider's keys: 1."
              runbook: docs/operators/runbook.md#signinproviderdown
      - { alertname: SignInProviderDown, eval_time: 13m }

  - name: a dead webhook raises a ticket, and one that is catching up does not
    interval: 30s
    input_series:
      - series: cardclash_webhook_lag_seconds{instance="a",webhook="dead",log="ledger"}
        values: 0+30x30 0x10
      - series: cardclash_webhook_lag_seconds{instance="a",webhook="new",log="ledger"}
        values: 900000-5000x40
    alert_rule_test:
      - { alertname: WebhookBehind, eval_time: 5m }
      - alertname: WebhookBehind
        eval_time: 9m
        exp_alerts:
          - exp_labels: { severity: ticket, webhook: dead, log: ledger }
            exp_annotations:
              summary: The webhook dead is behind on the ledger, and is not catching up.
              runbook: docs/operators/runbook.md#webhookbehind
      - { alertname: WebhookBehind, eval_time: 18m }

  - name: slow reveals page
    interval: 1m
    input_series:
      - series: cardclash_reveal_seconds_count
        values: 0+100x40
      - series: cardclash_reveal_seconds_bucket{le="0.1"}
        values: 0+99x10 1040+50x14 1840+100x14
    alert_rule_test:
      - { alertname: RevealsSlow, eval_time: 10m }
      - alertname: RevealsSlow
        eval_time: 24m
        exp_alerts:
          - exp_labels: { severity: page }
            exp_annotations:
              summary: 50% of reveals take more than 100 ms.
              runbook: docs/operators/runbook.md#revealsslow
      - { alertname: RevealsSlow, eval_time: 33m }
