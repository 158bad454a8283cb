"""Does to the log of matches what a restore does, without the minute that a real one takes."""

import time

from cardclash_seal.checkpoints import Log
from tests.seal import forging
from tests.support.players import WAIT_S


def restore(stack, edit=list):
    """`edit` gives the leaves that the backup had. The service begins the new origin."""
    forging.rewrite(stack, Log.MATCHES, edit)
    origins = "SELECT DISTINCT origin FROM match.seal_heads"
    before = len(stack.admin_sql(origins))
    stack.admin_sql("UPDATE match.seal_state SET restored = true")
    deadline_s = time.monotonic() + WAIT_S
    while len(stack.admin_sql(origins)) == before:
        assert time.monotonic() < deadline_s, "no new origin was begun"
        time.sleep(0.1)
