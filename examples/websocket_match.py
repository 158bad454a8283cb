"""Play one paid match over the WebSocket, with no SDK: python websocket_match.py [URL]"""

import asyncio
import json
import sys
import uuid
from urllib.request import Request, urlopen

from websockets.asyncio.client import connect

from cardclash_proto.v1.match_pb2 import PHASE_PLAYING, PHASE_READYING
from cardclash_proto.v1.play_pb2 import AttachRequest, Updates

url = sys.argv[1] if sys.argv[1:] else "http://127.0.0.1:8080"
headers = {"content-type": "application/json"}


def call(method, **fields):
    body = json.dumps({"requestId": str(uuid.uuid4()), **fields}).encode()
    return json.load(urlopen(Request(f"{url}/cardclash.v1.{method}", body, headers)))


async def play(socket, seat, state, server_time_ms):
    if not state.match_id or state.seats[seat].acted:
        return
    if state.phase == PHASE_READYING:
        command = {"ready": {"match_id": state.match_id, "entropy": uuid.uuid4().bytes}}
    elif state.phase == PHASE_PLAYING:
        await asyncio.sleep(min(max(state.opens_at_ms - server_time_ms, 0), 5000) / 1000)
        command = {"lock_in": {"match_id": state.match_id, "clash": state.turn, "slot": 0}}
    else:
        return
    await socket.send(AttachRequest(**command).SerializeToString())


async def main():
    token = call("AccountService/SignInAsGuest")["session"]["accessToken"]
    headers["authorization"] = f"Bearer {token}"
    address = url.replace("http", "ws", 1) + "/cardclash.v1.PlayService/Attach"
    async with connect(address) as socket:
        await socket.send(token)
        await socket.recv()  # the snapshot: from now on the player is connected, and may queue
        revealed = {"game": "GAME_CARD_CLASH", "mode": "MODE_REVEALED", "fee": 100}
        call("MatchmakingService/JoinQueue", format=revealed)
        seat = 0
        async for frame in socket:
            if isinstance(frame, str):
                sys.exit(frame)  # why the stream has ended
            message = Updates.FromString(frame)
            for update in message.updates:
                if update.HasField("settlement"):
                    print(f"You have {update.settlement.balance} coins")
                    return
                if update.HasField("match"):
                    seat = update.match.seat
                state = update.match.state if update.HasField("match") else update.match_state
                await play(socket, seat, state, message.server_time_ms)


asyncio.run(main())
