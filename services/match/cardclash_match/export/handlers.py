"""Puts archived logs into a player's export."""

from cardclash_match.logs.archive import Archive
from cardclash_runtime.service.personal import Fields


async def with_whole_logs(archive: Archive, lines: list[Fields]) -> list[Fields]:
    logs = await archive.whole({line["match_id"]: line["log"] for line in lines if line.get("log")})
    return [line | {"log": logs[line["match_id"]]} if line.get("log") else line for line in lines]
