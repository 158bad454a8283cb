"""Which of a service's dependencies are down: one truth for its probe, its log and its metrics."""

from collections.abc import Callable, Iterable
from functools import partial

import structlog

from cardclash_runtime import metrics
from cardclash_runtime.service.dependencies import DEPENDENCIES, Name

POLL_S = 1.0

log = structlog.get_logger()


class Health:
    def __init__(self) -> None:
        self._is_up: dict[Name, Callable[[], bool]] = {}
        self._down: dict[Name, set[str]] = {}  # with the causes that have been logged
        self._bad_reports: dict[Name, int] = {}
        self._watched: dict[Name, Callable[[], str]] = {}

    def is_up(self, name: Name) -> bool:
        """True of one that this service does not have."""
        return name not in self._is_up or self._is_up[name]()

    def has(self, names: Iterable[Name]) -> bool:
        return all(map(self.is_up, names))

    def mirror(self, name: Name, is_up: Callable[[], bool]) -> None:
        """For a dependency whose owner knows its state, and does the logging."""
        self._is_up[name] = is_up
        metrics.DEPENDENCY_UP.labels(name).set_function(is_up)

    def expect(self, name: Name) -> None:
        """For one that will be reported on."""
        self.mirror(name, partial(self._is_not_down, name))

    def _is_not_down(self, name: Name) -> bool:
        return name not in self._down

    def watch(self, name: Name, trouble: Callable[[], str]) -> None:
        """Has each `poll` report what `trouble` says."""
        self.expect(name)
        self._watched[name] = trouble

    async def poll(self) -> None:
        for name, trouble in self._watched.items():
            self.report(name, trouble())

    def report(self, name: Name, trouble: str) -> None:
        """`trouble` is the cause, or empty if all is well."""
        dependency = DEPENDENCIES[name]
        counts = trouble and self.has(dependency.explained_by)
        self._bad_reports[name] = self._bad_reports.get(name, 0) + 1 if counts else 0
        if name in self._down and not trouble:
            del self._down[name]
            log.info(dependency.back)
        elif self._bad_reports[name] >= dependency.patience:
            logged = self._down.setdefault(name, set())
            if trouble not in logged and len(logged) < dependency.most_causes:
                logged.add(trouble)
                log.warning(dependency.lost, cause=trouble)
