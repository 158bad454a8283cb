"""Fetches keys, checkpoints and receipts through the API. It verifies none of them."""

from cardclash import CardClashError, PermissionDeniedError
from cardclash_audit.connection import Admin
from cardclash_proto.v1 import seal_pb2 as api
from cardclash_proto.v1.admin_pb2 import GetMatchReceiptRequest
from cardclash_proto.v1.seal_pb2_grpc import SealServiceStub
from cardclash_seal.checkpoints import Log

API_LOGS = {Log.MATCHES: api.SEALED_LOG_MATCHES, Log.LEDGER: api.SEALED_LOG_LEDGER}


def is_from_before_sealing(error: CardClashError) -> bool:
    """Whether release 0.1.0 answered: its gateway, or its service behind a later gateway."""
    return error.reason == "UNIMPLEMENTED" or error.message.endswith("service is being upgraded")


async def keys(admin: Admin, log: Log | None = None) -> list[str]:
    request = api.GetSealKeysRequest(log=API_LOGS[log] if log else api.SEALED_LOG_UNSPECIFIED)
    answer = await admin.client.call(
        SealServiceStub, lambda s: s.GetSealKeys, request, authenticated=False
    )
    return list(answer.keys)


async def checkpoint(admin: Admin, log: Log, origin: str = "") -> api.GetCheckpointResponse:
    request = api.GetCheckpointRequest(log=API_LOGS[log], origin=origin)
    return await admin.client.call(
        SealServiceStub, lambda s: s.GetCheckpoint, request, authenticated=False
    )


async def consistency(admin: Admin, log: Log, old_size: int, new_size: int) -> list[bytes]:
    request = api.GetConsistencyProofRequest(
        log=API_LOGS[log], old_size=old_size, new_size=new_size
    )
    answer = await admin.client.call(
        SealServiceStub, lambda s: s.GetConsistencyProof, request, authenticated=False
    )
    return list(answer.hashes)


async def receipt(admin: Admin, match_id: str) -> str:
    """As staff, or else as one of the match's players. Empty if the log runs unsealed."""
    try:
        as_staff = GetMatchReceiptRequest(match_id=match_id)
        return (await admin.call(lambda s: s.GetMatchReceipt, as_staff)).receipt
    except PermissionDeniedError:
        return await own_receipt(admin, match_id)


async def own_receipt(admin: Admin, match_id: str) -> str:
    request = api.GetReceiptRequest(match_id=match_id)
    return (await admin.client.call(SealServiceStub, lambda s: s.GetReceipt, request)).receipt
