"""A knockout tournament, from its first entry to its prizes.

`decide` turns a command into events and `evolve` turns an event into the next state, as at a
table. Time comes in as data: Unix time in milliseconds. Nothing happens by itself, so a host sends
`Tick` at the starting time, starts a match for each of `ready_pairings` at its `due_ms`, and
reports how each ended. docs/auditors/tournaments.md states the rules.
"""
