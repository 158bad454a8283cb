"""The table: everything about a match that is the same in every game.

It seats the players, collects their entropy, keeps each turn's secret moves, runs the clocks,
and ends the match with its payout. `decide` turns a command into events, `evolve` turns an event
into the next state, and `view` says what a seat may see. Time comes in as data: milliseconds since
the match started. Nothing happens by itself, so a host sends `Tick` at `due_ms`.
"""
