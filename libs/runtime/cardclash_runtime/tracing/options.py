"""OpenTelemetry's variables, as far as they are read before its SDK is loaded."""

import math
from collections.abc import Mapping, Sequence
from urllib.parse import urlsplit

from cardclash_runtime.settings import SettingsError

PREFIX = "OTEL_"
GRPC, HTTP = "grpc", "http/protobuf"

_ROOT_SAMPLERS = ("always_on", "always_off", "traceidratio")
_SAMPLERS = (*_ROOT_SAMPLERS, *(f"parentbased_{name}" for name in _ROOT_SAMPLERS))


def chosen_protocol(environment: Mapping[str, str]) -> str | None:
    """None if tracing is off.

    It is stricter than the SDK, which would answer a misspelt sampler by tracing everything.
    """
    given = {name: value.strip() for name, value in environment.items() if value.strip()}
    if given.get("OTEL_SDK_DISABLED", "").lower() == "true":
        return None
    exporter = _one_of(given, "OTEL_TRACES_EXPORTER", ("otlp", "none"))
    endpoint = _exporter_variable(given, "ENDPOINT")
    if exporter == "none" or not (exporter or endpoint in given):
        return None
    protocol = _one_of(given, _exporter_variable(given, "PROTOCOL"), (GRPC, HTTP)) or HTTP
    if endpoint in given:
        _check_endpoint(endpoint, given[endpoint], protocol)
    if _one_of(given, "OTEL_TRACES_SAMPLER", _SAMPLERS).endswith("ratio"):
        _check_ratio(given.get("OTEL_TRACES_SAMPLER_ARG", "1"))
    return protocol


def _exporter_variable(given: Mapping[str, str], ending: str) -> str:
    for_traces = f"OTEL_EXPORTER_OTLP_TRACES_{ending}"
    return for_traces if for_traces in given else f"OTEL_EXPORTER_OTLP_{ending}"


def _one_of(given: Mapping[str, str], name: str, choices: Sequence[str]) -> str:
    value = given.get(name, "").lower()
    if value and value not in choices:
        raise SettingsError(f"{name}: expected one of {', '.join(choices)}")
    return value


def _check_endpoint(name: str, url: str, protocol: str) -> None:
    # The exporters quote the URL in their errors.
    if "@" in url:
        raise SettingsError(f"{name}: put credentials in OTEL_EXPORTER_OTLP_HEADERS")
    if protocol == GRPC:  # it also takes HOST:PORT, and gRPC's own kinds of address
        return
    try:
        parts = urlsplit(url)
        is_good = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_good = False
    if not is_good:
        raise SettingsError(f"{name}: expected a URL that starts with http:// or https://")


def _check_ratio(text: str) -> None:
    try:
        ratio = float(text)
    except ValueError:
        ratio = math.nan
    if not 0 <= ratio <= 1:
        raise SettingsError("OTEL_TRACES_SAMPLER_ARG: expected a number from 0 to 1")
