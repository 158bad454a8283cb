"""Requests made up from the API's descriptors: mostly plausible, so that the odd part gets far."""

import uuid
from collections import defaultdict

from cardclash_gateway import api
from cardclash_proto.v1.common_pb2 import GAME_CARD_CLASH
from cardclash_runtime.ids import FIRST_ID, LAST_ID
from tests.support.players import GAMES

ODD_TEXT = [
    *("", " ", "\0", "a\0b", "\n", "\x1b[2J", "\u202e", "\u200d", "\ufeffa", "\U0010ffff"),
    *("'; --", "%", "_", "\\", "%s{0}$1", "a.b.>", "*", "<b>", "=1+1", "null", "[", "http://["),
    *("İß", "ﷺ" * 32, "e\u0301" * 40, "😀" * 128, "²", "٣", "-1", "0", "1e9", "9" * 14, "9" * 100),
    *("x" * 33, "x" * 128, "x" * 129, "\n" * 8000, "9" * 5000 + " x", "x" * 70_000),
    *(FIRST_ID, LAST_ID, LAST_ID.upper(), f"{LAST_ID}\n", f"{'9' * 14}_{LAST_ID}", "1_", "0_x"),
    *("house", "mint", "player:", f"player:{LAST_ID}", f"pot:{LAST_ID}"),
]
EDGES = [0, 1, 4, 255, 2**15, 2**31 - 1, 2**31, 2**32 - 1, 10**12, 10**14, 2**63 - 1, 2**64 - 1]
_RANGES = {
    "INT32": range(-(2**31), 2**31),
    "INT64": range(-(2**63), 2**63),
    "UINT32": range(2**32),
    "UINT64": range(2**64),
    "ENUM": range(-(2**31), 2**31),
}
_FORMATS = list(GAMES.values())
_MAX_KNOWN = 30
# Where a field of a response is called something else in a request.
_ALIASES = {"next_page_token": "page_token", "player.name": "query", "card.id": "card_id"}


class Requests:
    def __init__(self, random, fee):
        self._random = random
        self._fee = fee
        self._known = defaultdict(list)
        self.oddness = 0

    def learn(self, message):
        """Remember a response's ids, codes and tokens, to use in later requests."""
        owner = message.DESCRIPTOR.name.lower()
        for field, value in message.ListFields():
            for item in value[:3] if field.is_repeated else [value]:
                if field.type == field.TYPE_MESSAGE:
                    self.learn(item)
                elif field.type == field.TYPE_STRING:
                    name = f"{owner}_id" if field.name == "id" else field.name
                    name = _ALIASES.get(f"{owner}.{field.name}") or _ALIASES.get(name, name)
                    known = self._known[name]
                    if item not in known:
                        known[:] = [*known[-_MAX_KNOWN:], item]

    def bytes_for(self, method, **own):
        """`own` has likely values for the caller, such as its match's id."""
        self.oddness = self._random.choice([0, 0.15, 0.15, 0.4, 1])
        request = api.request_class(method)()
        game, mode = self._random.choice(_FORMATS)
        likely = {"game": game, "mode": mode, "list": "", "page_token": ""}
        self._fill(request, likely | ({"deck_id": ""} if game == GAME_CARD_CLASH else {}) | own)
        data = request.SerializeToString()
        return self._damaged(data) if self._random.random() < 0.1 else data

    def _damaged(self, data):
        random = self._random
        at = random.randrange(len(data) + 1)
        return random.choice(
            [
                data[:at],
                data[:at] + random.randbytes(1) + data[at + 1 :],
                data + data,
                data + b"\x0a\x02\xff\xfe",  # text that is not UTF-8
                data + b"\xfb\x07" * 200,  # groups in groups
                data + b"\xfa\x07\x03new",  # a field of a later version
                random.randbytes(random.randrange(40)),
            ]
        )

    def _fill(self, message, own):
        random = self._random
        for field in random.sample(list(message.DESCRIPTOR.fields), len(message.DESCRIPTOR.fields)):
            odd = random.random() < self.oddness
            if odd and random.random() < 0.2:
                continue
            target = getattr(message, field.name)
            count = random.choice([0, 100, 101] if odd else [1, 3]) if field.is_repeated else 1
            for _ in range(count):
                if field.type == field.TYPE_MESSAGE:
                    self._fill(target.add() if field.is_repeated else target, own)
                    continue
                value = self._odd(field) if odd else self._plausible(field, own)
                if field.is_repeated:
                    target.append(value)
                elif value is not None:
                    setattr(message, field.name, value)

    def _odd(self, field):
        random = self._random
        if field.type == field.TYPE_STRING:
            return random.choice(random.choice([ODD_TEXT] * 3 + list(self._known.values())) or [""])
        if field.type == field.TYPE_BYTES:
            return random.randbytes(random.choice([0, 1, 32, 33, 65, 5000]))
        if field.type == field.TYPE_BOOL:
            return random.random() < 0.5
        [legal] = [r for kind, r in _RANGES.items() if field.type == getattr(field, f"TYPE_{kind}")]
        return random.choice([n for e in EDGES for n in (e, -e, -e - 1) if n in legal])

    def _plausible(self, field, own):
        random, name = self._random, field.name
        if name in own and random.random() < 0.9:
            return own[name]
        if field.type == field.TYPE_STRING:
            return self._plausible_text(name)
        if field.type == field.TYPE_ENUM:
            return random.choice(field.enum_type.values[1:]).number
        if field.type == field.TYPE_BYTES:
            return random.randbytes(16)
        if field.type == field.TYPE_BOOL:
            return random.random() < 0.5
        return {"fee": self._fee, "from_ms": 0, "to_ms": None}.get(name, random.randrange(4))

    def _plausible_text(self, name):
        random = self._random
        new_id = str(uuid.UUID(int=random.getrandbits(128)))
        if name in ("request_id", "key"):
            return new_id
        if name == "account":
            return "player:" + self._plausible_text("player_id")
        known = self._known[{"teammate_id": "player_id", "match_ids": "match_id"}.get(name, name)]
        if known and random.random() < 0.85:
            return random.choice(known)
        return new_id if name.endswith(("_id", "_ids")) else f"n{new_id[:8]}"
