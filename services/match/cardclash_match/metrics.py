"""The match service's metrics."""

from prometheus_client import Counter, Gauge, Histogram

from cardclash_engine.games import CURRENT
from cardclash_engine.table.events import EndReason
from cardclash_runtime.metrics import LATENCY_BUCKETS_S

LIVE = Gauge("cardclash_live_matches", "Matches that this worker hosts.")
ASIDE = Gauge("cardclash_worker_aside", "1 while this worker leaves new matches to calmer ones.")
STARTED = Counter("cardclash_matches_started_total", "Matches started.", ["game", "kind"])
ENDED = Counter("cardclash_matches_ended_total", "Matches ended.", ["game", "reason"])
TAKEN_OVER = Counter(
    "cardclash_matches_taken_over_total", "Matches ended for a worker that is gone."
)
UNREADABLE = Gauge(
    "cardclash_unreadable_matches", "Live matches of this worker whose logs it cannot read."
)
VOID_ORDERS = Counter("cardclash_void_orders_total", "Orders to void a match carried out.")
RESUMED = Counter("cardclash_matches_resumed_total", "Matches carried on for another worker.")
RESUME_GAP = Histogram(
    "cardclash_resume_gap_seconds",
    "How long a resumed match was without a worker.",
    buckets=(0.5, 1, 2, 5, 10, 12.5, 15, 20, 25, 60),
)
WATCHED = Gauge("cardclash_watched_matches", "Live matches of this worker that have spectators.")
PUBLIC_VIEWS = Counter("cardclash_public_views_total", "Views sent to gateways for spectators.")
CLOCK_MOVES = Counter("cardclash_clock_moves_total", "Moves that the clock made for a player.")
HELD = Counter("cardclash_turns_held_total", "Turns opened afresh since a gateway was behind.")
CUT_OFF = Counter("cardclash_seats_cut_off_total", "Seats that lost their gateway.")
OUTAGE = Gauge("cardclash_clocks_stopped", "1 while an outage has stopped this worker's clocks.")
REVEAL = Histogram(
    "cardclash_reveal_seconds",
    "From the deciding move's arrival here until its reveal is durable and sent.",
    buckets=LATENCY_BUCKETS_S,
)
TIMER_LAG = Histogram(
    "cardclash_timer_lag_seconds", "How late a deadline is acted on.", buckets=LATENCY_BUCKETS_S
)
COMMIT = Histogram("cardclash_commit_seconds", "One shared commit.", buckets=LATENCY_BUCKETS_S)
COMMIT_SIZE = Histogram(
    "cardclash_commit_matches",
    "Matches that share one commit.",
    buckets=(1, 2, 5, 10, 25, 50, 100, 250, 1000),
)
RECORDS_LAG = Gauge(
    "cardclash_records_lag_seconds", "Age of the oldest ending that history and standings lack."
)
BOARDS_LAG = Gauge(
    "cardclash_boards_lag_seconds", "Age of the oldest change that the leaderboards lack."
)
RATINGS_LAG = Gauge(
    "cardclash_ratings_lag_seconds", "Age of the oldest sealed ending that ratings lack."
)
ARCHIVE_READS = Counter("cardclash_archive_reads_total", "Reads of archived logs.", ["outcome"])
for _outcome in ("ok", "away", "damaged"):
    ARCHIVE_READS.labels(_outcome)


def start_endings_at_zero() -> None:
    """Prometheus sees no increase in a series' first value, and one crash's voids come at once."""
    for game in CURRENT:
        for reason in EndReason:
            ENDED.labels(game, reason.value)
