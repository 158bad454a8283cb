"""A proxy in front of PostgreSQL that can lose the reply to a commit.

It is a process of its own, so that the simulated players' load does not slow the database. It
prints its port and reads the names of commits from standard input. It prints "armed" for each, and
the name once the next such commit has been made and its connection cut. It ends with its input.
"""

import asyncio
import sys
from contextlib import suppress

import uvloop

DATABASE_PORT = 5432

# The role that makes each commit, and text in its statement. A match worker sends no COMMIT: each
# of its writes is one statement.
COMMITS = {
    "wallet": (b"cardclash_wallet\0", b"COMMIT\0"),
    "matchmaker": (b"cardclash_matchmaker\0", b"COMMIT\0"),
    "match-start": (b"cardclash_match\0", b"INSERT INTO match.live"),
    "match-picks": (b"cardclash_match\0", b"UPDATE match.workers"),
    "match-ending": (b"cardclash_match\0", b"INSERT INTO match.endings"),
    "match-records": (b"cardclash_match\0", b"INSERT INTO match.history"),
}

_IDLE_AGAIN = b"Z\0\0\0\x05I"
_CHUNK_BYTES = 2**18


class Session:
    """A client waits for each reply, so each of its requests starts a chunk."""

    def __init__(self, armed):
        self._armed = armed
        self._greeting = b""
        self._prepared = {}
        self._doomed = None

    def _statement(self, chunk):
        kind, body = chunk[:1], chunk[5:]
        if kind == b"P":
            name, text, _ = body.split(b"\0", 2) if body.count(b"\0") > 1 else (b"", b"", b"")
            self._prepared[name] = text
        elif kind == b"B" and body.startswith(b"\0"):
            return self._prepared.get(body[1:].partition(b"\0")[0], b"")
        elif kind == b"Q":
            return body
        elif kind == b"\0" and not self._prepared:
            self._greeting += chunk
        return b""

    def request(self, chunk):
        statement = self._statement(chunk)
        for name in tuple(self._armed):
            role, text = COMMITS[name]
            if role in self._greeting and text in statement and not self._doomed:
                self._armed.remove(name)
                self._doomed = name
        return chunk

    def reply(self, chunk):
        if not self._doomed:
            return chunk
        if chunk.endswith(_IDLE_AGAIN):
            print(self._doomed, flush=True)
            self._doomed = None
            raise ConnectionAbortedError
        return b""

    def close(self):
        if self._doomed:
            self._armed.add(self._doomed)
            self._doomed = None


async def _pump(reader, writer, passing):
    with suppress(OSError, RuntimeError):  # uvloop's, for a socket that has closed
        while chunk := await reader.read(_CHUNK_BYTES):
            writer.write(passing(chunk))
            await writer.drain()
    writer.close()


async def main(database_port, address="127.0.0.1", port=0):
    armed = set()

    async def serve(from_client, to_client):
        try:
            from_server, to_server = await asyncio.open_connection("127.0.0.1", database_port)
        except OSError:
            to_client.close()
            return
        session = Session(armed)
        await asyncio.gather(
            _pump(from_client, to_server, session.request),
            _pump(from_server, to_client, session.reply),
        )
        session.close()

    server = await asyncio.start_server(serve, address, port)
    print(server.sockets[0].getsockname()[1], flush=True)
    while name := await asyncio.to_thread(sys.stdin.readline):
        armed.add(name.strip())
        print("armed", flush=True)


if __name__ == "__main__":
    uvloop.run(main(*sys.argv[1:]))
