"""Rewrites a test's own stack's sealed log and signs it again, as a dishonest operator could.

    forging.rewrite(stack, Log.MATCHES, forging.changing(match_id, winners=("house",)))
    with forging.forged(stack, Log.LEDGER, forging.dropping(transfer_id)):
        ...

An edit takes the list of `Leaf` and gives another. The result is a sound log under the same origin,
which the services go on with. Only the sealed log changes: edit the rows with `stack.admin_sql`.
Wait for `seals.assert_sealed` first. Each call blocks until the first gateway serves the result.
"""

import json
import time
import urllib.request
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace

import psycopg

from cardclash_gateway.seals import CACHE_S
from cardclash_seal.checkpoints import Checkpoint, Log
from cardclash_seal.leaves import SALT_BYTES, Beginning, Leaf, Mark, Record, adds_to_totals, key_of
from cardclash_seal.notes import Note, Signer
from cardclash_seal.tree import Frontier
from cardclash_stack.directory import DataDirectory
from tests.support.players import WAIT_S

SCHEMAS = {Log.MATCHES: "match", Log.LEDGER: "wallet"}


def changing(key, /, **fields):
    """An edit of the ending or transfer with this id."""
    return lambda leaves: [
        replace(leaf, content=replace(leaf.content, **fields)) if _key(leaf) == str(key) else leaf
        for leaf in leaves
    ]


def dropping(key):
    return lambda leaves: [leaf for leaf in leaves if _key(leaf) != str(key)]


def resalting(leaves):
    """The least edit: every leaf says what it said, and no old checkpoint fits."""
    return [replace(leaf, salt=bytes(SALT_BYTES)) for leaf in leaves]


def signers_of(stack, log):
    service = SCHEMAS[log]
    made = DataDirectory(stack.data_dir).secret(f"{service}-seal-key")
    secrets = stack.settings.get(f"{service}_seal_keys", made)
    return [Signer.from_secret(log.key_name, secret) for secret in secrets.split(",") if secret]


def rewrite(stack, log, edit=resalting):
    """Gives the leaves as they were."""
    schema = SCHEMAS[log]
    with psycopg.connect(stack.admin_database_url) as sql:
        sql.execute(f"SELECT FROM {schema}.seal_state FOR UPDATE")
        stored = sql.execute(f"SELECT leaf FROM {schema}.seal_leaves ORDER BY position")
        old = [Leaf.parse(data) for (data,) in stored]
        sql.execute(f"DELETE FROM {schema}.seal_leaves; DELETE FROM {schema}.seal_heads")
        notes = _store(sql, schema, edit(list(old)), signers_of(stack, log))
    if notes[-1]:
        _wait_until_served(stack, log)
    return old


@contextmanager
def forged(stack, log, edit=resalting):
    """Afterwards the true leaves are back, followed by any that were sealed meanwhile."""
    true = rewrite(stack, log, edit)
    forged_size = len(edit(list(true)))
    try:
        yield
    finally:
        rewrite(stack, log, lambda leaves: true + leaves[forged_size:])


def _key(leaf):
    return key_of(leaf.content) if isinstance(leaf.content, Record) else None


def _store(sql, schema, leaves, signers):
    """Marks and beginnings are made to fit. Each origin gets one head."""
    tree, totals, rows, heads = Frontier(), Counter(), [], {}
    origin, beginning, keys = None, 0, set()
    for leaf in leaves:
        match content := leaf.content:
            case Beginning():
                continues = Checkpoint(origin, tree.size, tree.root) if origin else None
                content, origin = Beginning(content.origin, continues), content.origin
                beginning = tree.size
            case Mark():
                content = Mark(tuple(sorted(totals.items())))
            case _:
                for name, amount in adds_to_totals(content):
                    totals[name] += amount
        data, key = bytes(replace(leaf, content=content)), _key(leaf)
        unique = None if key in keys else key
        keys.add(key)
        rows.append((tree.size, leaf.filed_ms, unique, data, b"".join(tree.append(data))))
        heads[origin] = origin, beginning, tree.size, tree.root, leaf.filed_ms, json.dumps(totals)
    sql.cursor().executemany(f"INSERT INTO {schema}.seal_leaves VALUES (%s, %s, %s, %s, %s)", rows)
    notes = []
    for number, head in enumerate(heads.values()):
        text = Checkpoint(head[0], head[2], head[3]).text
        notes.append(str(Note(text, tuple(one.sign(text) for one in signers))) if signers else "")
        sql.execute(
            f"INSERT INTO {schema}.seal_heads VALUES ({', '.join(['%s'] * 8)})",
            (number, *head, notes[-1]),
        )
    return notes


def _wait_until_served(stack, log):
    # Until then the gateway may also hold proofs from the old tree.
    time.sleep(CACHE_S)
    deadline_s = time.monotonic() + WAIT_S
    while True:
        with urllib.request.urlopen(f"{stack.web}/seals/{log}/checkpoint", timeout=WAIT_S) as got:
            note = got.read().decode()
        if stack.admin_sql(f"SELECT FROM {SCHEMAS[log]}.seal_heads WHERE note = %s", note):
            return
        assert time.monotonic() < deadline_s, "the gateway still serves the old checkpoint"
        time.sleep(0.1)
