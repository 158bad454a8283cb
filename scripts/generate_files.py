"""Writes the files that are derived from the code. With --check, only names the stale ones."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dashboards import dashboards
from pydantic import BaseModel, TypeAdapter
from pydantic.fields import FieldInfo

from cardclash_gateway.settings import GatewaySettings
from cardclash_match.settings import MatchSettings
from cardclash_matchmaker.settings import MatchmakerSettings
from cardclash_runtime.bus.subjects import PERMISSIONS
from cardclash_runtime.settings import MatchClocks, Offer, ServiceSettings, Site, variable
from cardclash_stack.settings import Settings
from cardclash_wallet.settings import WalletSettings

ROOT = Path(__file__).resolve().parent.parent

GROUPS: tuple[type[BaseModel], ...] = (
    ServiceSettings,
    MatchClocks,
    Offer,
    Site,
    GatewaySettings,
    MatchmakerSettings,
    MatchSettings,
    WalletSettings,
    Settings,
)

SETTINGS_INTRODUCTION = """\
<!-- `make generate` writes this page from the settings.py files. -->
# Settings

Every setting is an environment variable, read once at start. An empty one counts as unset. A name
that ends in `_S` is in seconds, and a list is separated by commas. Give every replica the same
clocks, coins and limits.

An invalid value, or an unknown name that starts with `CARDCLASH_`, stops the process with exit
code 2 and one line that names the setting. The line never quotes a secret.

[Tracing](tracing.md#settings) has OpenTelemetry's own variables, which start with `OTEL_`.
"""


def settings_page() -> str:
    lines = [SETTINGS_INTRODUCTION]
    listed: set[str] = set()
    for group in GROUPS:
        lines += [f"## {group.__doc__}", "", "| Setting | Default | Takes | Meaning |"]
        lines.append("|---|---|---|---|")
        for name, field in group.model_fields.items():
            if name not in listed:
                takes = _takes(TypeAdapter(field.rebuild_annotation()).json_schema())
                cells = f"`{variable(name)}`", _default(field), takes, field.description or ""
                lines.append(f"| {' | '.join(cell.replace('|', '&#124;') for cell in cells)} |")
        listed.update(group.model_fields)
        lines.append("")
    return "\n".join(lines)


def _default(field: FieldInfo) -> str:
    value = field.default
    if value is None or value == ():
        return ""
    if isinstance(value, bool):
        return f"`{str(value).lower()}`"
    return f"`{','.join(map(str, value)) if isinstance(value, tuple) else value}`"


def _takes(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return _takes(schema["anyOf"][0])
    if schema.get("type") == "array":
        return f"list: {_takes(schema['items'])}"
    if "enum" in schema:
        return ", ".join(f"`{choice}`" for choice in schema["enum"])
    if "minimum" in schema and "maximum" in schema:
        return f"{schema['minimum']:,} to {schema['maximum']:,}"
    words = {"password": "secret", "ipvanynetwork": "network", "string": "text"}
    kind = str(schema.get("format", schema.get("type")))
    return words.get(kind, kind)


def nats_users() -> str:
    lines = [
        "# `make generate` writes this file from libs/runtime/cardclash_runtime/bus/subjects.py.",
        "# NATS parses a variable's value, so each password must start with a letter.",
        "authorization {",
        "  users: [",
    ]
    for user, allowed in PERMISSIONS.items():
        lines += ["    {", f"      user: {user}", f"      password: $NATS_{user.upper()}_PASSWORD"]
        lines.append("      permissions {")
        for verb, subjects in (("publish", allowed.publish), ("subscribe", allowed.subscribe)):
            lines += [f"        {verb}: [", *(f"          {json.dumps(s)}" for s in subjects)]
            lines.append("        ]")
        lines.append(f"        allow_responses: {json.dumps(allowed.answers_calls)}")
        lines += ["      }", "    }"]
    return "\n".join([*lines, "  ]", "}", ""])


def files() -> Iterator[tuple[str, str]]:
    yield "docs/operators/settings.md", settings_page()
    yield "deploy/nats/users.conf", nats_users()
    for name, text in dashboards():
        yield f"deploy/grafana/dashboards/{name}.json", text


def main() -> None:
    stale = {
        name: text
        for name, text in files()
        if not (ROOT / name).exists() or (ROOT / name).read_text(encoding="utf-8") != text
    }
    if stale and "--check" in sys.argv:
        sys.exit(f"Out of date: {', '.join(stale)}. Run `make generate`.")
    for name, text in stale.items():
        (ROOT / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
