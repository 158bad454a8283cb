"""The times on which each end of a link relies at the other. Two releases can share a link."""

# A gateway says this often that it accepts streams.
BEAT_S = 0.5
# A worker probes at least this often.
PROBE_S = 0.5

# An end forgets a link that has been idle this long, and then counts from 1 again.
GATEWAY_FORGETS_AFTER_S = 60
WORKER_FORGETS_AFTER_S = 120
# So a number that goes back is a new count only after a silence. Far less than the above will do
# for that: a frozen process reads the old count's last message late, and is deaf for this long.
NEW_COUNT_AFTER_S = 5
