"""One seed's run: a storm of faults, then a calm in which everything must be put right."""

import itertools
import math
import random
import traceback
from collections import Counter
from contextlib import suppress
from functools import partial

from cardclash_engine.table.events import EndReason, Kind
from cardclash_log.stand_in import is_stand_in
from cardclash_match.hosting.store import LeaseLostError
from cardclash_proto.bus.v1.events_pb2 import Notices
from cardclash_proto.v1.lobby_pb2 import Lobby, LobbyState
from cardclash_runtime.bus import subjects
from cardclash_runtime.errors import UnavailableError
from cardclash_stack.settings import Settings
from tests.schedule.friends import Friends
from tests.schedule.network import Network
from tests.schedule.players import FEE, Players
from tests.schedule.replicas import HandedOver, Replica, Worker
from tests.schedule.scheduler import Process, Scheduler
from tests.schedule.staff import Operator
from tests.support import invariants

STEPS = 250
RECOVERY_S = 30

_REPLICAS = 2
_CHECK_EVERY = 10
_CALM_ROUND_S = 5
_MOST_CALM_STEPS = 500
_ROUNDS_BEFORE_THE_KILL = 5
_ROUNDS_TO_FINISH = 25

_SETTINGS = {
    "batch_interval_s": 0,
    "reveal_pause_s": 0,
    "bot_pause_s": 0,
    "cooldown_s": 0,
    "house_wait_s": 1,
    "lobby_life_s": 8,
    # Few coins, so that players and the house run out.
    "fees": (FEE,),
    "welcome_grant": 3 * FEE,
    "house_grant": 3 * FEE,
}

# The most that each fault's rate can be. A seed turns some off, so that the others go deeper.
FAULT_RATES = {
    "event dropped": 0.2,
    "event duplicated": 0.3,
    "store wiped": 0.03,
    "publish refused": 0.2,
    "publish unconfirmed": 0.2,
    "call lost": 0.1,
    "answer lost": 0.1,
    "statement or COMMIT lost": 0.08,
    "reply to a commit lost": 0.08,
    "death before a commit": 0.01,
    "death after a commit": 0.02,
    "freeze": 0.015,
}

# How often, in about a hundred steps, the storm stages what chance alone would seldom bring.
SCENES = {"stranding": 0.4, "rematch": 0.8, "void": 1, "damaged log": 0.3}


class ScheduleError(AssertionError):
    def __init__(self, world):
        seed, violations = world.seed, world.violations
        mode = " --resume" if world.settings.resumes else " --no-resume"
        again = f'make schedules ARGS="--first {seed} --count 1 --trace{mode}"'
        super().__init__("\n".join([f"seed {seed} ({again}):", *violations[:10]]))
        self.world = world


async def run_seed(ground, seed, resume=False):
    """Returns the finished World, or raises ScheduleError."""
    async with ground.cleared(seed) as clock:
        world = World(ground, clock, seed, resume)
        try:
            await world.run()
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
        finally:
            for replica in world.replicas:
                await world.scheduler.kill(replica.process)
            await world.scheduler.kill(world.outside)
    return world


class World:
    def __init__(self, ground, clock, seed, resume):
        self.seed = seed
        self.clock = clock
        self.databases = ground.databases
        self.settings = Settings.model_construct(
            **_SETTINGS, after_crash="resume" if resume else "refund"
        )
        self.scheduler = Scheduler()
        self.replicas = []
        self.violations = []
        self.trace = []
        self.seen = Counter()
        self.outside = Process("players")
        self._sql = ground.sql
        self._draw = draw = random.Random(seed)
        self._numbers = itertools.count(1)
        self._rates = {}
        self._must_resume = set()
        self._damaged = set()
        self._momentum = draw.choice((0.9, 0.97, 0.99))
        self.network = Network(self.replicas, draw, self._goes_wrong)
        self.players = Players(self.network, draw, ground.deck_ids)
        self.friends = Friends(self.players, draw, self.seen)
        self.operator = Operator(self.network)
        self._sociability = draw.choice((0.3, 1, 3))

    def draw_seed(self):
        return self._draw.randbytes(32)

    def _goes_wrong(self, fault):
        if wrong := self._draw.random() < self._rates.get(fault, 0):
            self.seen[fault] += 1
            self.trace.append(fault)
        return wrong

    async def run(self):
        for service in sorted(subjects.CONSUMES) * _REPLICAS:
            await self._start_replica(service)
        await self._run_to_rest()
        await self._start(self.outside, "sign up", self.players.sign_up)
        await self._start(self.outside, "make friends", self.friends.make_friends)
        await self._run_to_rest()
        await self._storm()
        await self._calm()
        await self._judge()

    async def _storm(self):
        draw = self._draw
        self._rates = {f: draw.choice((0, draw.random(), 1)) * r for f, r in FAULT_RATES.items()}
        actions = {
            self._pass_time: 5,
            self._act_as_player: 9,
            self._deliver_any: 28,
            self._play_anywhere: 28,
            self._start_any_job: 12,
            self._resume_any: 17,
            self._strand_a_worker: SCENES["stranding"],
            self._finish_and_ask_for_a_rematch: SCENES["rematch"],
            self._void_a_match: SCENES["void"],
            self._lose_a_log: SCENES["damaged log"],
        }
        if self.settings.resumes:
            actions[self._drain_a_worker] = 0.8
        for step in range(STEPS):
            self.clock.blink()
            await self._carry_on(draw.choices(list(actions), list(actions.values()))[0]())
            await self._replace_crashed()
            if step % _CHECK_EVERY == 0:
                await self._check()
        self._rates = {}

    async def _carry_on(self, action):
        """What an action sets going usually runs to its end. The rest is left for later."""
        waiting = set(self.scheduler.paused)
        await action
        while self._draw.random() < self._momentum and (
            fresh := [pause for pause in self.scheduler.runnable if pause not in waiting]
        ):
            await self._resume(self._draw.choice(fresh))

    async def _start_replica(self, service):
        replica = (Worker if service == "match" else Replica)(service, next(self._numbers), self)
        self.replicas.append(replica)
        await self._start(replica.process, "serve", replica.serve)

    async def _start(self, process, job, work):
        async def run():
            with suppress(UnavailableError):
                await work()

        if not process.is_doing(job):
            self.trace.append(f"{self.clock.now_s():.1f} s {process.name}: {job}")
            self.scheduler.start(process, job, run())
            await self.scheduler.settle()

    async def _pass_time(self, seconds=None):
        await self.clock.advance(seconds or self._draw.uniform(0.1, 2.5))
        for replica in self.replicas:
            process = replica.process
            if (process.frozen_until_s or math.inf) <= self.clock.now_s():
                process.frozen_until_s = None
                self.trace.append(f"{process.name} wakes")
                await self._check()

    async def _act_as_player(self):
        players, friends = self.players, self.friends
        acts = {players.join: 24, players.look: 4, players.cancel: 1, players.adjust: 2}
        social = {friends.gather: 6, friends.rematch: 2, friends.leave_lobby: 1}
        acts |= {act: weight * self._sociability for act, weight in social.items()}
        [act] = self._draw.choices(list(acts), list(acts.values()))
        for number in self._draw.sample(range(len(players.ids)), self._draw.randint(1, 6)):
            job = f"{number} does {act.__name__}"
            await self._start(self.outside, job, partial(act, players.ids[number]))

    async def _deliver_any(self):
        if not self.network.waiting:
            return
        batch = self.network.pick_batch(self._draw.randint(1, 4))
        if self._goes_wrong("store wiped"):
            self.network.waiting.clear()
            for replica in self.replicas:
                replica.inbox.interruptions += 1
        elif self._goes_wrong("event dropped"):
            self.network.acknowledge(batch)
        else:
            if self._goes_wrong("event duplicated"):
                self.network.waiting += batch
            await self._deliver(batch)

    async def _deliver(self, batch):
        consumer, subject, _ = batch[0]

        async def handle():
            await replica.inbox.deliver(subject, [envelope.body for envelope in batch])
            self.network.acknowledge(batch)

        if replica := self.network.replica_of(consumer):
            await self._start(replica.process, subject, handle)

    async def _play_anywhere(self):
        if worker := self.network.replica_of("match"):
            self.players.play(worker, rate=0.9)
            await self._start(worker.process, "commit", worker.commit)

    async def _start_any_job(self):
        if replica := self.network.replica_of(self._draw.choice(sorted(subjects.CONSUMES))):
            job = self._draw.choice(sorted(replica.jobs))
            await self._start(replica.process, job, replica.jobs[job])

    async def _strand_a_worker(self):
        """Chance alone seldom keeps a worker frozen for just long enough to be replaced."""
        if not (stranded := self.network.replica_of("match")):
            return
        self.players.play(stranded, rate=1)
        await self._start(stranded.process, "commit", stranded.commit)
        looks_after_s = self.settings.lease_s, 2 * self.settings.stall_s + 0.1
        self._freeze(stranded.process, sum(looks_after_s) + self._draw.uniform(0.1, 2))
        for seconds in looks_after_s:
            await self._pass_time(seconds)
            if successor := self.network.replica_of("match"):
                look = self._start(successor.process, "take over", successor.jobs["take over"])
                await self._carry_on(look)

    async def _finish_and_ask_for_a_rematch(self):
        """As soon as an ending is seen, which is often before the matchmaker has heard of it."""
        endings = self.players.record.endings
        before = len(endings)
        for _ in range(_ROUNDS_TO_FINISH):
            if len(endings) == before:
                await self._deliver_any()
                for worker in self._running_workers:
                    self.players.play(worker, rate=1)
                    await self._start(worker.process, "commit", worker.commit)
                await self._run_to_rest()
        if len(endings) > before:
            rematch = partial(self.friends.rematch, endings[-1].player_id)
            await self._carry_on(self._start(self.outside, f"rematch {len(endings)}", rematch))
        if worker := self.network.replica_of("match"):
            await self._start(worker.process, "record", worker.jobs["record"])

    async def _void_a_match(self):
        """One that is live, has ended, or has yet to start."""
        open_now = await self._sql.fetch("SELECT match_id::text FROM matchmaker.pairings")
        known = {m for (m,) in open_now} | {m.id for m in self.players.last_match.values()}
        if not known:
            return
        void = partial(self.operator.void, self._draw.choice(sorted(known)))
        await self._carry_on(self._start(self.outside, "void", void))
        # Often, so that the order races the match's last picks and not only its worker's death.
        if self._draw.random() < 0.5:
            for worker in self._running_workers:
                await self._start(worker.process, "take over", worker.jobs["take over"])

    async def _lose_a_log(self):
        """Its worker dies too, or the match would be played out from memory."""
        if not (worker := self.network.replica_of("match")):
            return
        await self._replace(worker.process)
        live = "SELECT min(match_id::text) FROM match.live WHERE worker_id = %s"
        if match_id := await self._sql.value(live, worker.id):
            self.trace.append(f"the log of {match_id} is damaged")
            damage = "UPDATE match.log SET events = '' WHERE match_id = %s AND seq = 0"
            await self._sql.execute(damage, match_id)
            self._damaged.add(match_id)

    async def _drain_a_worker(self):
        if leaver := self.network.replica_of("match"):
            self.players.play(leaver, rate=0.5)
            await self._carry_on(self._start(leaver.process, "leave", leaver.leave))
            await self._start(leaver.process, "commit", leaver.commit)

    async def _kill_a_worker_in_the_calm(self):
        """With another worker up and nothing else amiss, none of its matches may be voided."""
        # A storm often leaves no match in play.
        for player_id in self._draw.sample(self.players.ids, 2):
            await self._start(self.outside, "practise", partial(self.players.join, player_id, 1))
            await self._run_to_rest()
        for _ in range(_ROUNDS_BEFORE_THE_KILL):
            if self.network.waiting:
                await self._deliver(self.network.pick_batch(most=100))
            for worker in self._workers:
                self.players.play(worker, rate=0.7)
                await self._start(worker.process, "commit", worker.commit)
            await self._run_to_rest()
        victim = max(self._workers, key=lambda worker: len(worker.host.matches))
        self._must_resume = set(victim.host.matches)
        self.seen["match whose worker died in the calm"] += len(self._must_resume)
        await self._replace(victim.process)
        await self._run_to_rest()

    @property
    def _workers(self):
        return [replica for replica in self.replicas if replica.service == "match"]

    @property
    def _running_workers(self):
        return [worker for worker in self._workers if worker.serving and worker.process.runs]

    def _freeze(self, process, seconds):
        self.trace.append(f"{process.name} is frozen for {seconds:.1f} s")
        process.frozen_until_s = self.clock.now_s() + seconds

    async def _resume_any(self):
        if runnable := self.scheduler.runnable:
            await self._resume(self._draw.choice(runnable))

    async def _resume(self, pause):
        self.trace.append(f"  {pause.process.name} {pause.place} a commit")
        lost = "statement or COMMIT lost" if pause.place == "before" else "reply to a commit lost"
        if self._goes_wrong(f"death {pause.place} a commit"):
            await self._replace(pause.process)
        elif self._goes_wrong("freeze"):
            self._freeze(pause.process, self._draw.uniform(0.1, self.settings.lease_s))
        else:
            await self.scheduler.resume(pause, fail=self._goes_wrong(lost))

    async def _replace(self, process):
        await self.scheduler.kill(process)
        for replica in [r for r in self.replicas if r.process is process]:
            self.replicas.remove(replica)
            await self._start_replica(replica.service)

    async def _replace_crashed(self):
        while self.scheduler.crashes:
            process, error = self.scheduler.crashes.pop(0)
            if isinstance(error, LeaseLostError):
                self.seen["stale worker fenced"] += 1
            elif isinstance(error, HandedOver):
                self.seen["worker handed over"] += 1
            else:
                self.violations.append(f"no crash: {process.name}: {error!r}")
                self.trace += traceback.format_exception(error)
                raise ScheduleError(self)  # its replacement might crash too, for ever
            await self._replace(process)

    async def _run_to_rest(self):
        while runnable := self.scheduler.runnable:
            await self._resume(self._draw.choice(runnable))
            await self._replace_crashed()

    async def _check(self):
        self.violations += await invariants.broken_now(self._sql)
        self.violations += await invariants.misplaced_players(self._sql)
        leases = {row[0] for row in await self._sql.fetch("SELECT id::text FROM match.workers")}
        for replica in self.replicas:
            if replica.service == "match" and replica.serving:
                replica.deposed = replica.id not in leases
        if self.violations:
            raise ScheduleError(self)

    async def _calm(self):
        """No more faults. The players finish their matches and give up their tickets.

        The operator voids what is listed as stuck. Nobody leaves a lobby: it has to expire.
        """
        for replica in self.replicas:
            replica.process.frozen_until_s = None
        await self._check()
        await self._run_to_rest()
        if self.settings.resumes:
            await self._kill_a_worker_in_the_calm()
        until_s = self.clock.now_s() + RECOVERY_S
        while (left := await self._unfinished()) and self.clock.now_s() < until_s:
            await self._pass_time(_CALM_ROUND_S)
            for player_id in self.players.ids if "nobody stuck" in str(left) else ():
                await self._start(self.outside, "cancel", partial(self.players.cancel, player_id))
                await self._run_to_rest()
            for replica in tuple(self.replicas):
                for job, work in sorted(replica.jobs.items()):
                    if replica.process.runs:
                        await self._start(replica.process, job, work)
            await self._run_to_rest()
            await self._start(self.outside, "void what is stuck", self.operator.void_what_is_stuck)
            await self._run_to_rest()
            await self._drain()
            await self._check()
        self.violations += left

    async def _unfinished(self):
        return await invariants.unfinished(self._sql) + await invariants.lobbies_left(self._sql)

    async def _drain(self):
        for _ in range(_MOST_CALM_STEPS):
            self.clock.blink()
            hosting = [r for r in self.replicas if r.service == "match" and r.host.matches]
            if self.network.waiting:
                await self._deliver(self.network.pick_batch(most=100))
            elif hosting:
                self.players.play(hosting[0], rate=1)
                await self._start(hosting[0].process, "commit", hosting[0].commit)
            else:
                return
            await self._run_to_rest()

    async def _judge(self):
        replays, broken = await invariants.replay_logs(self._sql)
        self.violations += broken
        self.violations += await invariants.wrong_payments(self._sql, replays)
        self.violations += await invariants.wrong_history(self._sql, replays)
        self.violations += invariants.broken_promises(self.players.record, replays)
        self.violations += self.operator.misled(replays)
        if self.settings.resumes:
            unordered = {m: one for m, one in replays.items() if m not in self.operator.asked}
            self.violations += invariants.needless_voids(unordered)
            self.violations += [
                f"resumed: match {match_id} was voided though another worker was up"
                for match_id in sorted(self._must_resume & unordered.keys())
                if replays[match_id].table.ending.reason is EndReason.SERVER_RESTARTED
            ]
            self.seen["resumed and decided"] += sum(
                replay.lost_its_worker and bool(replay.table.ending.result)
                for replay in replays.values()
            )
        told = {
            notice.update.settlement.match_id
            for subject, body in self.network.published
            if subject == subjects.POT_SETTLED
            for notice in Notices.FromString(body).notices
        }
        for match_id, (table, _, _) in replays.items():
            self.seen[f"ended: {table.ending.reason}"] += 1
            self.seen["match between friends"] += table.start.kind is Kind.FRIENDS
            self.seen["voided with a stand-in"] += is_stand_in(table.start)
            if is_stand_in(table.start) != (match_id in self._damaged):
                self.violations.append(f"only a damaged log has a stand-in: match {match_id}")
            # No sweep repeats this event, so it shows whether the outbox alone loses none.
            if table.start.fee and match_id not in told:
                self.violations.append(f"every commit is announced: the settlement of {match_id}")
        for (stored,) in await self._sql.fetch("SELECT lobby FROM matchmaker.lobbies"):
            lobby = Lobby.FromString(stored)
            state = LobbyState.Name(lobby.state).removeprefix("LOBBY_STATE_").lower()
            self.seen[f"{'rematch' if lobby.rematch_of else 'lobby'} {state}"] += 1
        self.seen["order to void"] += await self._sql.value(
            "SELECT count(*) FROM match.void_orders"
        )
        refused = "SELECT count(refusal) FROM wallet.pots"
        self.seen["pot refused"] += await self._sql.value(refused)
        self.seen["pick acknowledged"] += len(self.players.record.moves)
        self.trace += [f"{match_id} {replay.head.hex()}" for match_id, replay in replays.items()]
        await self._check()
