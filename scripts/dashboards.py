"""The Grafana dashboards, built with Grafana's Foundation SDK."""

from collections.abc import Iterator
from typing import Any

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.common import (
    BigValueColorMode,
    BigValueGraphMode,
    LegendDisplayMode,
    LegendPlacement,
)

PROMETHEUS = model.DataSourceRef(type_val="prometheus", uid="prometheus")
TAG = "cardclash"
# A wallet that is not ready has no figure, or a stale one.
READY = "and on (instance) cardclash_ready == 1"

Panel = stat.Panel | timeseries.Panel


def rate(metric: str, by: str = "") -> str:
    return f"sum by ({by}) (rate(cardclash_{metric}[$__rate_interval]))"


def quantiles(histogram: str) -> dict[str, str]:
    buckets = rate(f"{histogram}_bucket", "le")
    return {f"p{p}": f"histogram_quantile({p / 100}, {buckets})" for p in (50, 99)}


def p99(histogram: str, by: str) -> dict[str, str]:
    return {label(by): f"histogram_quantile(0.99, {rate(f'{histogram}_bucket', f'le, {by}')})"}


def label(name: str) -> str:
    return "{{" + name + "}}"


def split(counter: str, by: str) -> dict[str, str]:
    return {label(by): rate(counter, by)}


def figure(
    title: str,
    query: str,
    unit: str = "short",
    *,
    red_from: float | None = None,
    red_below: float | None = None,
) -> Panel:
    steps = [model.Threshold(value=None, color="green" if red_below is None else "red")]
    if red_from is not None:
        steps.append(model.Threshold(value=red_from, color="red"))
    if red_below is not None:
        steps.append(model.Threshold(value=red_below, color="green"))
    # Missing data must not look like good news.
    unknown = model.SpecialValueMap(
        options=model.DashboardSpecialValueMapOptions(
            match=model.SpecialValueMatch.NULL_AND_NAN,
            result=model.ValueMappingResult(text="unknown", color="orange"),
        )
    )
    return (
        stat.Panel()
        .title(title)
        .datasource(PROMETHEUS)
        .with_target(prometheus.Dataquery().ref_id("A").expr(query).instant())
        .unit(unit)
        .mappings([unknown])
        .thresholds(dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps))
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .color_mode(BigValueColorMode.BACKGROUND)
        .graph_mode(BigValueGraphMode.NONE)
        .span(4)
        .height(4)
    )


def graph(title: str, unit: str, queries: dict[str, str]) -> Panel:
    """`queries` are by legend."""
    legend = common.VizLegendOptions().show_legend(True).display_mode(LegendDisplayMode.LIST)
    panel = timeseries.Panel().title(title).datasource(PROMETHEUS).unit(unit).min(0)
    for letter, (name, query) in zip("ABCD", queries.items(), strict=False):
        panel.with_target(prometheus.Dataquery().ref_id(letter).expr(query).legend_format(name))
    return panel.legend(legend.placement(LegendPlacement.BOTTOM)).span(8).height(8)


def objective(title: str, bad: str, whole: str, target: float) -> Panel:
    query = f"1 - cardclash:{bad}:rate5m / cardclash:{whole}:rate5m"
    return figure(title, query, "percentunit", red_below=target).decimals(2)


def overview() -> dict[str, list[Panel]]:
    ready = "sum by (job) (cardclash_ready)"
    return {
        "Are coins safe?": [
            figure("Ledger faults", f"max(cardclash_ledger_faults {READY})", red_from=1),
            figure("Ledger checks a minute", f"60 * {rate('ledger_checks_total')}", red_below=1),
            figure("Coins in pots", f"max(cardclash_pot_coins {READY})"),
            figure(
                "Oldest pot", f"max(cardclash_oldest_pot_age_seconds {READY})", "s", red_from=600
            ),
            figure("House", f"min(cardclash_house_coins {READY})", red_below=10_000),
            figure("Events set aside", "max(cardclash_set_aside_events)", red_from=1),
        ],
        "Can people play?": [
            figure("Services ready, of 4", f"sum({ready} > bool 0)", red_below=4),
            figure("Pauses", "max(cardclash_pauses)", red_from=1),
            figure("Live matches", "sum(cardclash_live_matches)"),
            objective("Calls served", "calls_failed", "calls", 0.999),
            objective("Matches not voided", "matches_voided", "matches", 0.999),
            objective("Reveals within 100 ms", "reveals_slow", "reveals", 0.99),
        ],
        "Which part is failing?": [
            graph("Ready replicas", "short", {label("job"): ready}),
            graph(
                "Replicas that lack a dependency",
                "short",
                {label("dependency"): "sum by (dependency) (1 - cardclash_dependency_up)"},
            ),
            graph("Endings", "ops", split("matches_ended_total", "reason")),
        ],
    }


def play() -> dict[str, list[Panel]]:
    waiting = {label("place"): "max by (place) (cardclash_waiting_players)"}
    fees = {
        label("bound"): f"max by (bound) (cardclash_fee_coins {READY})",
        "set by an operator": f"max(cardclash_fees_set {READY})",
    }
    overdue = {label("stage"): "max by (stage) (cardclash_start_overdue_seconds)"}
    trouble = {
        "moves made by the clock": rate("clock_moves_total"),
        "seats cut off": rate("seats_cut_off_total"),
        "turns held": rate("turns_held_total"),
        "matches taken over": rate("matches_taken_over_total"),
        "matches resumed": rate("matches_resumed_total"),
    }
    return {
        "Gateway": [
            graph("Calls", "reqps", split("rpcs_total", "method")),
            graph("Calls by status code", "reqps", split("rpcs_total", "code")),
            graph("Call time, p99", "s", p99("rpc_seconds", "method")),
            graph("Open streams", "short", {label("instance"): "cardclash_open_streams"}),
            graph("Streams waiting", "short", {label("instance"): "cardclash_waiting_streams"}),
            graph("Gateways behind", "short", {label("instance"): "cardclash_gateway_behind"}),
            graph("Throttled", "reqps", {"requests": rate("throttled_total")}),
            graph("Commands", "ops", {"commands": rate("commands_total")}),
            graph("Refusals", "reqps", split("refusals_total", "reason")),
            graph("Sign-ins", "ops", split("sign_ins_total", "method")),
            graph("Changes to accounts", "ops", split("account_actions_total", "action")),
            graph("ID tokens refused", "ops", split("id_tokens_refused_total", "cause")),
            graph("Provider down", "short", {label("instance"): "cardclash_oidc_provider_down"}),
        ],
        "Spectators": [
            graph("Spectators", "short", {label("instance"): "cardclash_spectators"}),
            graph("Spectators turned away", "ops", {"shed": rate("spectators_shed_total")}),
            graph("Watched matches", "short", {"matches": "sum(cardclash_watched_matches)"}),
            graph("Views sent to gateways", "ops", {"views": rate("public_views_total")}),
        ],
        "Matchmaking": [
            graph("Players waiting", "short", waiting),
            graph("Matches overdue to start", "s", overdue),
            graph("Wait in the queue", "s", quantiles("queue_wait_seconds")),
            graph("Seats given to the house", "ops", {"seats": rate("house_fills_total")}),
            graph("Joins without a rating", "ops", {"joins": rate("ratings_missed_total")}),
            graph("Fees on offer", "short", fees),
        ],
        "Tournaments": [
            graph(
                "Tournaments",
                "short",
                {label("state"): f"max by (state) (cardclash_tournaments {READY})"},
            ),
            graph("Tournaments ended", "ops", split("tournaments_ended_total", "outcome")),
            graph(
                "Most overdue tournament",
                "s",
                {"overdue": f"max(cardclash_tournament_overdue_seconds {READY})"},
            ),
        ],
        "Matches": [
            graph("Live matches", "short", {label("instance"): "cardclash_live_matches"}),
            graph("Standing aside", "short", {label("instance"): "cardclash_worker_aside"}),
            graph("Starts", "ops", split("matches_started_total", "game")),
            graph("Endings", "ops", split("matches_ended_total", "reason")),
            graph("Pick to reveal", "s", quantiles("reveal_seconds")),
            graph("Timer lateness", "s", quantiles("timer_lag_seconds")),
            graph("Trouble", "ops", trouble),
        ],
    }


def money() -> dict[str, list[Panel]]:
    refused = {"all": rate("pots_refused_total"), "for the house": rate("house_refusals_total")}
    by_key = {
        name: f"{calls} or on () vector(0)"
        for name, calls in split("key_calls_total", "key").items()
    }
    return {
        "Ledger": [
            graph("Ledger faults", "short", {"faults": f"max(cardclash_ledger_faults {READY})"}),
            graph("Transfers", "ops", split("transfers_total", "kind")),
            graph("The house's balance", "short", {"coins": f"min(cardclash_house_coins {READY})"}),
        ],
        "Looking after players": [
            graph("Self-exclusions and holds", "ops", split("stops_total", "what")),
            graph("Suspensions", "ops", split("suspensions_total", "what")),
            graph("Players' reports", "ops", split("player_reports_total", "cause")),
            graph("Links to replays", "ops", split("replay_links_total", "what")),
            graph("Reports closed", "ops", split("player_reports_closed_total", "outcome")),
            graph("Open reports", "short", {"open": f"max(cardclash_open_player_reports {READY})"}),
            graph("Stopped by the pair cap", "ops", {"tries": rate("pair_cap_refusals_total")}),
            graph("Matches refunded by staff", "ops", {"matches": rate("match_refunds_total")}),
            graph("Coins refunded by staff", "short", {"a second": rate("refunded_coins_total")}),
        ],
        "The mint, and who may use it": [
            graph(
                "Coins minted in the last hour", "short", {label("source"): "cardclash:minted:1h"}
            ),
            graph("Coins returned to the mint", "short", split("unminted_coins_total", "source")),
            graph("A portal's orders", "ops", split("orders_total", "outcome")),
            graph("Calls by API key", "reqps", by_key),
            graph("Roles set and keys made", "ops", split("access_changes_total", "what")),
        ],
        "Pots": [
            graph("Coins in pots", "short", {"coins": f"max(cardclash_pot_coins {READY})"}),
            graph(
                "Open pots and pairings",
                "short",
                {"pots": f"max(cardclash_open_pots {READY})", "paired": "max(cardclash_pairings)"},
            ),
            graph("Oldest pot", "s", {"age": f"max(cardclash_oldest_pot_age_seconds {READY})"}),
            graph("Pots refused", "ops", refused),
            graph("Conflicting events", "ops", {"conflicts": rate("key_conflicts_total")}),
        ],
        "Tournaments' pools": [
            graph("Coins in pools", "short", {"coins": f"max(cardclash_pool_coins {READY})"}),
            graph("Open pools", "short", {"pools": f"max(cardclash_open_pools {READY})"}),
            graph("Coins into and out of pools", "cps", split("pooled_coins_total", "way")),
        ],
    }


def portal() -> dict[str, list[Panel]]:
    each, by = f"{label('webhook')} {label('log')}", "webhook, log"
    requests = {
        f"{label('webhook')} {label('outcome')}": rate("webhook_requests_total", "webhook, outcome")
    }
    return {
        "Webhooks": [
            graph(
                "Age of the oldest event that waits",
                "s",
                {each: f"max by ({by}) (cardclash_webhook_lag_seconds)"},
            ),
            graph(
                "Events that wait",
                "short",
                {each: f"max by ({by}) (cardclash_webhook_behind_events)"},
            ),
            graph("Requests", "reqps", requests),
            graph("Events accepted", "ops", {each: rate("webhook_events_total", by)}),
        ],
        "The feed": [
            graph("Events read", "ops", split("feed_events_total", "log")),
            graph("Readers", "short", {"open": "sum(cardclash_feed_readers)"}),
        ],
    }


def bus_and_database() -> dict[str, list[Panel]]:
    def worst(gauge: str, by: str) -> dict[str, str]:
        return {label(by): f"max by ({by}) (cardclash_{gauge})"}

    cpu = 'rate(process_cpu_seconds_total{job=~"cardclash-.+"}[$__rate_interval])'
    memory = 'process_resident_memory_bytes{job=~"cardclash-.+"}'
    replica = f"{label('job')} {label('instance')}"
    return {
        "Bus": [
            graph("Outbox age", "s", worst("outbox_age_seconds", "job")),
            graph("Consumer lag", "short", worst("consumer_lag_events", "consumer")),
            graph("Redeliveries", "ops", split("redeliveries_total", "consumer")),
            graph("Events set aside", "short", worst("set_aside_events", "job")),
            graph("Failed publishes", "ops", split("publish_failures_total", "job")),
            graph("Late calls", "ops", split("late_calls_total", "job")),
            graph("Work announced again", "ops", split("swept_total", "job")),
        ],
        "Database": [
            graph("Commit time", "s", quantiles("commit_seconds")),
            graph("Matches in a commit", "short", quantiles("commit_matches")),
            graph("Clocks stopped by an outage", "short", worst("clocks_stopped", "instance")),
            graph("Lag of the leaderboards", "s", worst("boards_lag_seconds", "job")),
            graph("Lag of sealing", "s", worst("seal_lag_seconds", "log")),
            graph("Lag of history and standings", "s", worst("records_lag_seconds", "job")),
            graph("Lag of ratings", "s", worst("ratings_lag_seconds", "job")),
            graph("Reads of the archive", "ops", split("archive_reads_total", "outcome")),
        ],
        "Processes": [
            graph("Event-loop lateness, p99", "s", p99("event_loop_lag_seconds", "job")),
            graph("CPU", "percentunit", {replica: cpu}),
            graph("Memory", "bytes", {replica: memory}),
        ],
    }


def dashboards() -> Iterator[tuple[str, str]]:
    """Each one's name and JSON."""
    for build in (overview, play, money, portal, bus_and_database):
        name = build.__name__.replace("_", "-")
        link = dashboard.DashboardLink("").type(model.DashboardLinkType.DASHBOARDS)
        board = dashboard.Dashboard(f"Card Clash: {name.replace('-', ' ')}")
        board.uid(f"{TAG}-{name}").tags([TAG]).readonly().refresh("10s").time("now-1h", "now")
        board.tooltip(model.DashboardCursorSync.CROSSHAIR).link(link.tags([TAG]).keep_time(True))
        for title, panels in build().items():
            board.with_row(dashboard.Row(title))
            for panel in panels:
                board.with_panel(panel)
        built: Any = board.build()
        for number, panel in enumerate(built.panels, start=1):
            panel.id_val = number
        yield name, JSONEncoder(sort_keys=True, indent=1).encode(built) + "\n"
