"""Checks the ledger continuously, at a cost that does not grow with its history.

Each run looks at three bounded sets of transfers and accounts:

- the newest, which is where a bug would show;
- the suspects: whatever anyone but the wallet has written, which a trigger notes, and whatever
  was wrong last time;
- the next stretch of a lap round everything, for damage that no trigger saw.
"""
