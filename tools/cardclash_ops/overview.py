"""Each replica's health and the key figures, read from the services' metrics."""

import json
import urllib.request
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from http.client import HTTPException
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

from prometheus_client.parser import text_string_to_metric_families

from cardclash_runtime.bus.subjects import SERVICES
from cardclash_runtime.service.dependencies import DEPENDENCIES
from cardclash_stack.errors import StackError
from cardclash_stack.status import Process

_TIMEOUT_S = 2.0
_MAX_ANSWER_BYTES = 16 * 2**20
_CHECK_AGE = "cardclash_ledger_check_age_seconds"
_CHECK_STALE_S = 120


class Figure(NamedTuple):
    metric: str
    # How replicas' values combine: `max` where each reports the whole installation's.
    combine: Callable[[list[float]], float]


FIGURES = {
    "ledger_faults": Figure("cardclash_ledger_faults", max),
    "open_pots": Figure("cardclash_open_pots", max),
    "pot_coins": Figure("cardclash_pot_coins", max),
    "oldest_pot_s": Figure("cardclash_oldest_pot_age_seconds", max),
    "house_coins": Figure("cardclash_house_coins", min),
    "open_streams": Figure("cardclash_open_streams", sum),
    "waiting_players": Figure("cardclash_waiting_players", max),
    "live_matches": Figure("cardclash_live_matches", sum),
    "pauses": Figure("cardclash_pauses", max),
    "set_aside_events": Figure("cardclash_set_aside_events", max),
    "consumer_lag_events": Figure("cardclash_consumer_lag_events", max),
    "outbox_age_s": Figure("cardclash_outbox_age_seconds", max),
}


@dataclass
class Replica:
    service: str
    where: str
    # By metric, summed over its labels. Empty if the replica does not answer.
    values: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    lacks: list[str] = field(default_factory=list)

    def note(self, metric: str, labels: dict[str, str], value: float) -> None:
        self.values[metric] += value
        if metric == "cardclash_dependency_up" and not value:
            self.lacks.append(labels["dependency"])

    @property
    def ready(self) -> bool:
        return bool(self.values.get("cardclash_ready"))

    @property
    def state(self) -> str:
        if not self.values:
            return "not answering"
        for name, dependency in DEPENDENCIES.items():
            if name in self.lacks:
                return dependency.state
        return "ready" if self.ready else "starting or draining"


def figures(replicas: Iterable[Replica]) -> dict[str, int | None]:
    """None where no replica knows. One that is cut off from its database has only stale figures."""
    known = [r.values for r in replicas if "database" not in r.lacks]
    # A wallet that has yet to check the ledger would vouch for it with a zero.
    known = [values for values in known if values.get("cardclash_ledger_checks_total") != 0]
    found = {}
    for name, (metric, combine) in FIGURES.items():
        values = [replica[metric] for replica in known if metric in replica]
        found[name] = round(combine(values)) if values else None
    # A check that no longer finishes still stands by its faults, but not by their absence.
    ages_s = [values[_CHECK_AGE] for values in known if _CHECK_AGE in values]
    if min(ages_s, default=0) > _CHECK_STALE_S:
        found["ledger_faults"] = found["ledger_faults"] or None
    return found


def scrape(processes: Sequence[Process]) -> dict[str, Replica]:
    """The local stack's services, by label."""

    def read(process: Process) -> Replica:
        replica = Replica(process.name, process.metrics or "")
        try:
            text = _get(replica.where, proxies={}) if process.pid else ""
        except (OSError, HTTPException):
            return replica
        for family in text_string_to_metric_families(text):
            for sample in family.samples:
                replica.note(sample.name, sample.labels, sample.value)
        return replica

    services = [process for process in processes if process.metrics]
    with ThreadPoolExecutor(len(services) or 1) as pool:
        return dict(zip((p.label for p in services), pool.map(read, services), strict=True))


def ask_prometheus(url: str) -> list[Replica]:
    """A deployment's replicas, with a silent one for each service that has none."""
    names = ["up", "cardclash_ready", "cardclash_dependency_up", "cardclash_ledger_checks_total"]
    names += [_CHECK_AGE, *(figure.metric for figure in FIGURES.values())]
    query = urlencode({"query": f'{{job=~"cardclash-.+", __name__=~"{"|".join(names)}"}}'})
    replicas: dict[tuple[str, str], Replica] = {}
    try:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or "@" in parts.netloc:
            raise StackError("--prometheus: write a URL like http://HOST:9090, with no password")
        answer = json.loads(_get(f"{url.rstrip('/')}/api/v1/query?{query}", proxies=None))
        for series in answer["data"]["result"]:
            labels = series["metric"]
            key = labels["job"].removeprefix("cardclash-"), labels["instance"]
            replica = replicas.setdefault(key, Replica(*key))
            if labels["__name__"] != "up":
                replica.note(labels["__name__"], labels, float(series["value"][1]))
    except (OSError, HTTPException) as error:
        raise StackError(f"cannot ask Prometheus: {getattr(error, 'reason', error)}") from None
    except (ValueError, LookupError, TypeError):
        raise StackError("--prometheus: that is not the address of a Prometheus") from None
    return [
        replica
        for service in SERVICES
        for replica in [r for key, r in sorted(replicas.items()) if key[0] == service]
        or [Replica(service, "-")]
    ]


def _get(url: str, proxies: dict[str, str] | None) -> str:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler(proxies))
    with opener.open(url, timeout=_TIMEOUT_S) as answer:
        return str(answer.read(_MAX_ANSWER_BYTES).decode())
