"""The public calls of SealService as plain text, for a GET."""

import base64
import re
from typing import Any

from cardclash_gateway import api
from cardclash_gateway.seals import CACHE_S
from cardclash_gateway.transport.dispatcher import Dispatcher, Peer
from cardclash_gateway.transport.http.files import Response, plain
from cardclash_gateway.transport.status import code_name
from cardclash_runtime.errors import ApiError

PREFIX = "/seals/"

_CHECKPOINT = re.compile(r"(matches|ledger)(?:/([0-9a-f]{16}))?/(checkpoint|beginning)")
_CONSISTENCY = re.compile(r"(matches|ledger)/consistency/([0-9]{1,19})/([0-9]{1,19})")
_STATUSES = {"INVALID_ARGUMENT": 400, "RESOURCE_EXHAUSTED": 429, "UNAVAILABLE": 503}
_ANYONE = {"access-control-allow-origin": "*"}


async def answer(dispatcher: Dispatcher, peer: Peer, path: str) -> Response:
    async def call(name: str, log: str = "unspecified", **fields: Any) -> Any:
        fields["log"] = f"SEALED_LOG_{log.upper()}"
        method = api.SEAL.methods_by_name[name]
        return await dispatcher.unary(peer, method, lambda kind: kind(**fields))

    path = path.removeprefix(PREFIX)
    try:
        if path == "keys":
            text = "".join(f"{key}\n" for key in (await call("GetSealKeys")).keys)
        elif found := _CHECKPOINT.fullmatch(path):
            log, unique, part = found.groups()
            origin = f"cardclash/{log}/{unique}" if unique else ""
            if not (text := getattr(await call("GetCheckpoint", log, origin=origin), part)):
                return plain(404, "this log runs unsealed", **_ANYONE)
        elif found := _CONSISTENCY.fullmatch(path):
            log, old, new = found.groups()
            proof = await call("GetConsistencyProof", log, old_size=int(old), new_size=int(new))
            text = "".join(f"{base64.b64encode(one).decode()}\n" for one in proof.hashes)
        else:
            return plain(404, "no such file", **_ANYONE)
    except ApiError as error:
        wait = {"retry-after": "1"} if error.retry_after_s else {}
        return plain(_STATUSES.get(code_name(error.reason), 500), str(error), **_ANYONE, **wait)
    headers = {"content-type": "text/plain; charset=utf-8", "cache-control": f"max-age={CACHE_S}"}
    return Response(200, headers | _ANYONE, text.encode())
