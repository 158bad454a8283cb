"""Runs the services' tasks one database visit at a time, in an order that the seed decides.

A task pauses before each statement or transaction, and again after its commit. So another
process can run, and this one can die or freeze, at every point where that makes a difference.
"""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import UnavailableError

# More than the longest chain of tasks that wake each other without touching the database.
_LOOP_TURNS = 8


@dataclass(eq=False)
class Process:
    name: str
    dead: bool = False
    frozen_until_s: float | None = None
    tasks: dict[asyncio.Task, str] = field(default_factory=dict)

    @property
    def runs(self):
        return not self.dead and self.frozen_until_s is None

    def is_doing(self, job):
        return job in self.tasks.values()


@dataclass(eq=False)
class Pause:
    process: Process
    place: str  # "before" or "after" its visit to the database
    verdict: asyncio.Future


class Scheduler:
    def __init__(self):
        self.paused: list[Pause] = []
        self.crashes: list[tuple[Process, BaseException]] = []
        self._visits = 0
        self._visit_over = asyncio.Event()

    def start(self, process, job, work):
        def done(task):
            del process.tasks[task]
            if not task.cancelled() and (error := task.exception()):
                self.crashes.append((process, error))

        task = asyncio.create_task(work)
        process.tasks[task] = job
        task.add_done_callback(done)

    async def pause(self, process, place):
        """Returns whether the database is to fail here."""
        if process.dead:
            return True
        verdict = asyncio.get_running_loop().create_future()
        self.paused.append(Pause(process, place, verdict))
        return await verdict

    @property
    def runnable(self):
        return [pause for pause in self.paused if pause.process.runs]

    async def resume(self, pause, fail=False):
        self.paused.remove(pause)
        pause.verdict.set_result(fail)
        await self.settle()

    async def kill(self, process):
        process.dead = True
        for task in tuple(process.tasks):
            task.cancel()
        for pause in self.paused:
            # What is left is another process's call, which now goes unanswered.
            if pause.process is process and not pause.verdict.done():
                pause.verdict.set_result(True)
        self.paused = [pause for pause in self.paused if not pause.verdict.done()]
        await self.settle()

    async def settle(self):
        """Wait until every task has paused or finished."""
        while True:
            for _ in range(_LOOP_TURNS):
                await asyncio.sleep(0)
                if self._visits:
                    break
            else:
                return
            self._visit_over.clear()
            await self._visit_over.wait()

    @asynccontextmanager
    async def visit(self):
        self._visits += 1
        try:
            yield
        finally:
            self._visits -= 1
            self._visit_over.set()


class ScheduledDatabase(Database):
    """The real database, as one process reaches it."""

    def __init__(self, real, scheduler, process):
        self._real = real
        self._scheduler = scheduler
        self._process = process

    @asynccontextmanager
    async def connection(self, timeout_s=None):
        if await self._scheduler.pause(self._process, "before"):
            raise UnavailableError("the statement never arrived")
        async with self._scheduler.visit(), self._real.connection() as sql:
            yield sql
        await self._await_reply()

    @asynccontextmanager
    async def transaction(self, mode="", timeout_s=None):
        doomed = await self._scheduler.pause(self._process, "before")
        if self._process.dead:
            raise UnavailableError("the process is gone")
        async with self._scheduler.visit(), self._real.transaction(mode) as sql:
            yield sql
            if doomed:
                raise UnavailableError("the COMMIT never arrived")
        await self._await_reply()

    async def _await_reply(self):
        if await self._scheduler.pause(self._process, "after"):
            raise UnavailableError("the reply to the commit was lost")
