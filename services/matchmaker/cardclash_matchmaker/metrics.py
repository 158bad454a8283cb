"""The matchmaker's metrics."""

from prometheus_client import Counter, Gauge, Histogram

WAITING = Gauge("cardclash_waiting_players", "Players not yet paired, in all.", ["place"])
PAIRINGS = Gauge("cardclash_pairings", "Matches paired and not yet ended, in all.")
START_OVERDUE = Gauge(
    "cardclash_start_overdue_seconds",
    "How long the match that is most overdue has waited at this stage, in all.",
    ["stage"],
)
PAUSES = Gauge("cardclash_pauses", "Operators' pauses in force.")
FEES_SET = Gauge("cardclash_fees_set", "1 while an operator's fees replace the setting's.")
FEE = Gauge("cardclash_fee_coins", "The lowest and the highest fee on offer.", ["bound"])
QUEUE_WAIT = Histogram(
    "cardclash_queue_wait_seconds",
    "From joining the queue until being paired.",
    buckets=(0.1, 0.25, 0.5, 1, 2.5, 5, 10, 12.5, 15, 30, 60, 300),
)
HOUSE_FILLS = Counter("cardclash_house_fills_total", "Quick-match seats given to the house.")
HOUSE_REFUSALS = Counter(
    "cardclash_house_refusals_total", "Pots that the house could not pay into."
)
RATINGS_MISSED = Counter(
    "cardclash_ratings_missed_total", "Joins for which the match service gave no rating."
)
PAIR_CAP_REFUSALS = Counter(
    "cardclash_pair_cap_refusals_total", "Matches and invitations that the pair cap stopped."
)
TOURNAMENTS = Gauge(
    "cardclash_tournaments",
    "Tournaments that are open, running, or ended and waiting for the wallet, in all.",
    ["state"],
)
TOURNAMENTS_ENDED = Counter(
    "cardclash_tournaments_ended_total", "Tournaments finished or called off.", ["outcome"]
)
for _outcome in ("finished", "called_off"):
    TOURNAMENTS_ENDED.labels(_outcome)
TOURNAMENT_OVERDUE = Gauge(
    "cardclash_tournament_overdue_seconds",
    "How long the tournament that is most overdue has waited for a step or for the wallet, in all.",
)
