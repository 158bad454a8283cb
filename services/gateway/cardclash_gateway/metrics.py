"""The gateway's metrics."""

import math

from prometheus_client import Counter, Gauge, Histogram

from cardclash_runtime.metrics import LATENCY_BUCKETS_S

RPCS = Counter("cardclash_rpcs_total", "Calls ended, by gRPC status code.", ["method", "code"])
RPC_TIME = Histogram(
    "cardclash_rpc_seconds",
    "A unary call, or a stream's opening.",
    ["method"],
    buckets=LATENCY_BUCKETS_S,
)
REFUSALS = Counter("cardclash_refusals_total", "Calls and commands refused.", ["reason"])
COMMANDS = Counter("cardclash_commands_total", "Commands sent on to match workers.")
NOTES_LOST = Counter("cardclash_notes_lost_total", "Notes for replays dropped: too many waited.")
STREAMS = Gauge("cardclash_open_streams", "Open Watch and Attach streams.")
SPECTATORS = Gauge("cardclash_spectators", "Open Spectate streams.")
SPECTATORS_SHED = Counter(
    "cardclash_spectators_shed_total", "Spectators refused or sent away for want of room."
)
WEBSOCKETS = Gauge("cardclash_open_websockets", "Open WebSocket connections.")
WAITING_STREAMS = Gauge("cardclash_waiting_streams", "Idle players' streams waiting to be opened.")
THROTTLED = Counter("cardclash_throttled_total", "Requests that took turns with heavy callers'.")
BEHIND = Gauge("cardclash_gateway_behind", "1 while its players' clocks are held for its delays.")
FEED_READERS = Gauge("cardclash_feed_readers", "Open reads of the feed.")
FEED_EVENTS = Counter("cardclash_feed_events_total", "Read for readers and webhooks.", ["log"])
WEBHOOK_REQUESTS = Counter(
    "cardclash_webhook_requests_total", "Requests, accepted or failed.", ["webhook", "outcome"]
)
WEBHOOK_EVENTS = Counter("cardclash_webhook_events_total", "Events accepted.", ["webhook", "log"])
WEBHOOK_BEHIND = Gauge("cardclash_webhook_behind_events", "Events that wait.", ["webhook", "log"])
WEBHOOK_LAG = Gauge(
    "cardclash_webhook_lag_seconds", "The age of the oldest event that waits.", ["webhook", "log"]
)
# Zeros with no labels, so that the panels of a server with no webhook do not look broken.
for _metric in (WEBHOOK_REQUESTS, WEBHOOK_EVENTS, WEBHOOK_BEHIND, WEBHOOK_LAG):
    _metric.labels("", "")
KEY_CALLS = Counter("cardclash_key_calls_total", "Calls with a live API key.", ["key"])
KEY_EXPIRY = Gauge(
    "cardclash_key_expiry_timestamp_seconds", "The first expiry of an API key that is not revoked."
)
KEY_EXPIRY.set(math.inf)
ACCESS_CHANGES = Counter(
    "cardclash_access_changes_total", "Roles set, and API keys made.", ["what"]
)
# A series that began with its first count would show no increase.
ACCESS_CHANGES.labels("role")
ACCESS_CHANGES.labels("key")
SUSPENSIONS = Counter("cardclash_suspensions_total", "Suspensions, by their steps.", ["what"])
for _what in ("given", "lifted", "served"):
    SUSPENSIONS.labels(_what)
ACCOUNT_ACTIONS = Counter(
    "cardclash_account_actions_total", "Renames, new passwords, exports and deletions.", ["action"]
)
for _action in (
    *("rename", "password", "reset_code", "password_reset"),
    *("end_log_ins", "export", "delete", "purge"),
):
    ACCOUNT_ACTIONS.labels(_action)
REPORTS = Counter("cardclash_player_reports_total", "Players' reports of each other.", ["cause"])
REPORTS_CLOSED = Counter(
    "cardclash_player_reports_closed_total", "Reports that staff have closed.", ["outcome"]
)
OPEN_REPORTS = Gauge("cardclash_open_player_reports", "Reports that wait for staff, in all.")
REPLAY_LINKS = Counter("cardclash_replay_links_total", "Links shared, opened and ended.", ["what"])
for _what in ("shared", "opened", "ended"):
    REPLAY_LINKS.labels(_what)
SIGN_INS = Counter("cardclash_sign_ins_total", "Log-ins opened.", ["method"])
ID_TOKENS_REFUSED = Counter("cardclash_id_tokens_refused_total", "ID tokens refused.", ["cause"])
ID_TOKENS_REFUSED.labels("signature")
PROVIDER_DOWN = Gauge("cardclash_oidc_provider_down", "1 if the last reading of its keys failed.")
