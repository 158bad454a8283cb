"""The one owner of each match, from its pairing until it is refused or has ended.

    (paired) ── the match service is seen to have it ──▶ (playing)
       │  └─────────────────── MatchEnded ──────────────────┴─▶ closed, and its players are free
       └─ PotRefused ─▶ undone, and its players go back to their queue or lobby

A match has a row for as long as it is paired or playing, and for just that long its players are
"in a match". Events normally move it along. In case one is lost, the row also says when some
replica is next to ask the match service what has become of it.
"""
