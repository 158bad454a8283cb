"""Tournaments. The engine has the rules, and this hosts them.

Every change is made under the tournament's row lock (`changes`): the engine decides, its events
are appended to the record, and the entries, the notices and the time at which the tournament is
next due all follow from the new state, in the same transaction.

Whatever needs another service is left as a fact in those rows, and `director` sees to it when the
tournament is due: an entry to be paid or handed back, a pool to open or close, a match to start.
So any replica can carry on from any point, and no step depends on an event arriving.

Locks are taken in this order: players, tournaments by id, `lock_all_tournaments`, activities.
"""
