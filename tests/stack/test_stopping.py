import os
import signal
import subprocess
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from uuid import uuid4

import grpc
import psutil

from cardclash_proto.v1.account_pb2 import SignInAsGuestRequest
from cardclash_proto.v1.account_pb2_grpc import AccountServiceStub
from cardclash_proto.v1.common_pb2 import GAME_CARD_CLASH, MODE_REVEALED, Format
from cardclash_proto.v1.history_pb2 import ListMatchesRequest
from cardclash_proto.v1.history_pb2_grpc import HistoryServiceStub
from cardclash_proto.v1.matchmaking_pb2_grpc import MatchmakingServiceStub
from cardclash_proto.v1.play_pb2 import WatchRequest
from cardclash_proto.v1.play_pb2_grpc import PlayServiceStub
from cardclash_proto.v1.queue_pb2 import JoinQueueRequest
from cardclash_proto.v1.wallet_pb2 import GetBalanceRequest
from cardclash_proto.v1.wallet_pb2_grpc import WalletServiceStub
from cardclash_stack.control import RunningStack
from cardclash_stack.reaper import end_families
from cardclash_stack.status import read_status
from tests.stack.commands import CARDCLASH, environment, family, survivors, wait_until
from tests.support.stack import ColdStack, prepare_data_dir


@contextmanager
def up_in_a_terminal(data_dir, *options):
    with subprocess.Popen(
        [*CARDCLASH, "up", "--port", "0", "--stop-on-eof", *options],
        env=environment(data_dir=data_dir),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as up:
        yield up


def wait_for_ready(up):
    assert any("is ready" in line for line in up.stdout), up.stderr.read()


@contextmanager
def paid_match_in_play(stack):
    """Yields the call metadata of one of its two players."""
    with grpc.insecure_channel(stack.grpc) as channel:
        streams = []
        for _ in range(2):
            guest = AccountServiceStub(channel).SignInAsGuest(
                SignInAsGuestRequest(request_id=str(uuid4()))
            )
            player = [("authorization", f"Bearer {guest.session.access_token}")]
            streams.append(PlayServiceStub(channel).Watch(WatchRequest(), metadata=player))
            next(streams[-1])
            revealed = Format(game=GAME_CARD_CLASH, mode=MODE_REVEALED, fee=100)
            join = JoinQueueRequest(request_id=str(uuid4()), format=revealed)
            MatchmakingServiceStub(channel).JoinQueue(join, metadata=player)
        assert any(u.HasField("match") for message in streams[-1] for u in message.updates)
        yield player


def balance_and_match_count(stack, player):
    with grpc.insecure_channel(stack.grpc) as channel:
        wallet = WalletServiceStub(channel).GetBalance(GetBalanceRequest(), metadata=player)
        history = HistoryServiceStub(channel).ListMatches(ListMatchesRequest(), metadata=player)
    return wallet.balance, len(history.matches)


def test_stopping_refunds_live_matches_and_the_next_start_has_balances_and_history():
    with ColdStack({"turn_s": 600, "lease_s": 3}) as stack:
        with paid_match_in_play(stack) as player:
            stack.stop()
        stopped_at = datetime.now(UTC)
        stack.start()
        wait_until(lambda: balance_and_match_count(stack, player) == (10_000, 1))
        refunds = stack.sql("SELECT max(at) AS at FROM wallet.ledger WHERE kind = 'refund'")
        assert refunds[0].at < stopped_at

        with paid_match_in_play(stack) as player:
            everything = family(stack.status().pid)
            for process in everything:
                with suppress(psutil.NoSuchProcess):
                    if "cardclash_stack.reaper" not in process.cmdline():
                        process.suspend()
            everything[0].kill()
            stack.stop()
        assert read_status(stack.data_dir) is None
        stack.start()
        assert survivors(everything) == []
        wait_until(lambda: balance_and_match_count(stack, player) == (10_000, 1))
        stack.assert_books_balance()


def test_ctrl_c_stops_even_a_suspended_child_and_prints_no_log_lines(tmp_path):
    prepare_data_dir(tmp_path)
    with up_in_a_terminal(tmp_path, "--servers-only") as up:
        wait_for_ready(up)
        everything = family(up.pid)
        RunningStack(tmp_path).send_signal(signal.SIGSTOP, "nats")
        os.killpg(up.pid, signal.SIGINT)
        assert up.wait() == 0
        assert survivors(everything) == []
        assert up.stdout.read().split() == ["Logs", str(tmp_path / "logs"), "Stopped."]
        assert up.stderr.read() == ""
    assert read_status(tmp_path) is None


def test_a_first_start_that_is_killed_half_way_can_be_repeated(tmp_path):
    data_dir = tmp_path / "my données"
    with up_in_a_terminal(data_dir, "--servers-only") as up:
        wait_until(lambda: (data_dir / "logs" / "initdb.log").exists())
        everything = family(up.pid)
        up.kill()
    with up_in_a_terminal(data_dir, "--servers-only") as up:
        wait_for_ready(up)
        assert survivors(everything) == []
        everything = family(up.pid)
        up.stdin.close()
        assert up.wait() == 0
        assert survivors(everything) == []


def test_the_reaper_kills_descendants_that_ignore_it(monkeypatch):
    monkeypatch.setattr("cardclash_stack.reaper.GRACE_S", 0.1)
    stubborn = "trap '' INT; sleep 100 & echo started; wait"
    with subprocess.Popen(["sh", "-c", stubborn], stdout=subprocess.PIPE) as shell:
        shell.stdout.readline()
        everything = family(shell.pid)
        assert len(everything) == 2
        end_families({shell.pid: signal.SIGINT})
        wait_until(lambda: not survivors(everything))
    assert shell.returncode == -signal.SIGKILL
