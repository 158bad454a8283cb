"""A simulation's figures as rows, which the table, the CSV, the JSON and the chart all show."""

import csv
import io
from typing import NamedTuple

from cardclash_engine.clash_cardz.cards import Kind
from cardclash_engine.clash_cardz.text import effect_title
from cardclash_lab.clash_cardz.simulation import Record, Results
from cardclash_lab.rates import CONFIDENCE, Rate, wilson
from cardclash_lab.scenario import JsonObject

_CSV_COLUMNS = ("measure", "name", "against", "matches", "value", "low", "high")
_FORMULA_STARTS = ("=", "+", "-", "@")


class WinRow(NamedTuple):
    name: str
    record: Record
    against: str = ""


class EffectRow(NamedTuple):
    kind: Kind
    name: str
    per_match: float
    fired_in: Rate  # the share of matches in which it activated


def deck_rows(results: Results) -> list[WinRow]:
    return [WinRow(name, record) for name, record in results.decks.items()]


def pairing_rows(results: Results) -> list[WinRow]:
    return [WinRow(one, record, other) for (one, other), record in results.pairings.items()]


def card_rows(results: Results) -> list[WinRow]:
    """Best first."""
    cards = results.card_set.cards
    rows = [WinRow(cards[card].name, record) for card, record in results.cards.items()]
    return sorted(rows, key=lambda row: (-row.record.win_rate.rate, row.name))


def effect_rows(results: Results) -> list[EffectRow]:
    return [
        EffectRow(
            kind,
            effect_title(kind),
            results.activations[kind] / results.matches,
            wilson(results.matches_fired_in[kind], results.matches),
        )
        for kind in Kind
    ]


def record_json(record: Record) -> JsonObject:
    return vars(record) | {"win_rate": record.win_rate.to_json()}


def to_json(results: Results) -> JsonObject:
    def wins(rows: list[WinRow]) -> list[JsonObject]:
        return [
            {"name": name, **({"against": against} if against else {}), **record_json(record)}
            for name, record, against in rows
        ]

    return {
        "set_version": results.card_set.version,
        "seed": results.seed,
        "matches": results.matches,
        "confidence": CONFIDENCE,
        "decks": wins(deck_rows(results)),
        "pairings": wins(pairing_rows(results)),
        "cards": wins(card_rows(results)),
        "side0": record_json(results.side0),
        "knockout_rate": results.knockout_rate.to_json(),
        "mean_turns": round(results.mean_turns, 3),
        "lengths": [{"turns": t, "matches": n} for t, n in sorted(results.lengths.items())],
        "effects": [
            {"kind": kind, "per_match": round(per_match, 5), "fired_in": fired_in.to_json()}
            for kind, _, per_match, fired_in in effect_rows(results)
        ],
    }


def to_csv(results: Results) -> str:
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(_CSV_COLUMNS)

    def write(measure: str, name: str, against: str, matches: int, value: Rate | float) -> None:
        figures = value.to_json().values() if isinstance(value, Rate) else (round(value, 5), "", "")
        writer.writerow((measure, _as_text(name), _as_text(against), matches, *figures))

    for measure, rows in (
        ("deck_win_rate", deck_rows(results)),
        ("pairing_win_rate", pairing_rows(results)),
        ("card_win_rate", card_rows(results)),
        ("side0_win_rate", [WinRow("", results.side0)]),
    ):
        for name, record, against in rows:
            write(measure, name, against, record.matches, record.win_rate)
    total = results.matches
    write("knockout_rate", "", "", total, results.knockout_rate)
    write("mean_turns", "", "", total, results.mean_turns)
    for turns, matches in sorted(results.lengths.items()):
        write("length_share", str(turns), "", total, wilson(matches, total))
    for effect in effect_rows(results):
        write("activations_per_match", effect.kind, "", total, effect.per_match)
        write("fired_in_share", effect.kind, "", total, effect.fired_in)
    return out.getvalue()


def _as_text(cell: str) -> str:
    """Keep a spreadsheet from running a name as a formula."""
    return f"'{cell}" if cell.startswith(_FORMULA_STARTS) else cell
