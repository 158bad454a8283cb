"""A simulation's figures for the terminal."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from cardclash_lab.clash_cardz import report
from cardclash_lab.clash_cardz.simulation import Results


def print_tables(results: Results) -> None:
    console = Console(highlight=False, markup=False)
    rate = "Wins (95 % interval)"

    def show(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        table = Table(headers[0], box=box.SIMPLE_HEAD, show_edge=False)
        for header in headers[1:]:
            table.add_column(header, justify="right", no_wrap=True)
        for row in rows:
            table.add_row(*map(Text, row))
        console.print(table, "")

    def wins(rows: list[report.WinRow]) -> Iterable[Sequence[str]]:
        for name, record, against in rows:
            label = f"{name} v {against}" if against else name
            yield label, f"{record.matches:,}", str(record.win_rate)

    show(("Card", "Matches", rate), wins(report.card_rows(results)))
    show(
        ("Effect", "Fires a match", "Matches that it fires in"),
        ((e.name, f"{e.per_match:.2f}", str(e.fired_in)) for e in report.effect_rows(results)),
    )
    show(("Pairing", "Matches", rate), wins(report.pairing_rows(results)))
    show(("Deck", "Matches", rate), wins(report.deck_rows(results)))
    console.print(
        f"Matches      {results.matches:,}, of which {results.side0.draws:,} drawn and not in the"
        " win rates\n"
        f"Side 0 wins  {results.side0.win_rate}\n"
        f"Knockouts    {results.knockout_rate}\n"
        f"Turns        {results.mean_turns:.1f} on average,"
        f" from {min(results.lengths)} to {max(results.lengths)}"
    )
