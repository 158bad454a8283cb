"""A simulation's figures as one SVG picture."""

from collections.abc import Sequence
from html import escape
from math import ceil

from cardclash_lab.clash_cardz import report
from cardclash_lab.clash_cardz.simulation import Results

_COLUMN = 600
_LABELS = 230
_PLOT = 290
_ROW = 17
_MAX_LABEL_CHARS = 36
_INK, _MUTED, _GRID, _MARK = "#1f2933", "#616e7c", "#e4e7eb", "#2563a8"


def to_svg(results: Results) -> str:
    left, right = _Column(20), _Column(_COLUMN + 20)
    left.win_rates("Win rate by deck, against the field", report.deck_rows(results))
    left.win_rates("Win rate by pairing, for the first deck", report.pairing_rows(results))
    left.bars("Activations per match", [(e.name, e.per_match) for e in report.effect_rows(results)])
    left.histogram(f"Match length in turns (mean {results.mean_turns:.1f})", results)
    right.win_rates("Win rate by card, when one side brings it", report.card_rows(results))
    width, height = 2 * _COLUMN + 20, max(left.y, right.y)
    mode = f"{results.seats // 2}v{results.seats // 2}"
    title = f"Clash Cardz {mode}, card set {results.card_set.version}: {results.matches:,} matches"
    summary = (
        f"Side 0 wins {results.side0.win_rate}. Knockouts {results.knockout_rate}."
        " Lines are 95 % intervals; win rates leave out draws."
    )
    return "\n".join(
        (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
            f' viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12">',
            f"<title>{title}</title>",
            '<rect width="100%" height="100%" fill="white"/>',
            _text(20, 30, title, extra='font-size="18" font-weight="bold"'),
            _text(20, 50, summary, _MUTED),
            *left.marks,
            *right.marks,
            "</svg>\n",
        )
    )


class _Column:
    """Panels, one below the other."""

    def __init__(self, x: int) -> None:
        self.x, self.plot_x, self.y = x, x + _LABELS, 85
        self.marks: list[str] = []

    def win_rates(self, title: str, rows: Sequence[report.WinRow]) -> None:
        rates = [row.record.win_rate for row in rows]
        widest = max((max(0.5 - rate.low, rate.high - 0.5) for rate in rates), default=0)
        reach = 0.1 * max(1, ceil(round(widest / 0.1, 6)))

        def x_of(share: float) -> float:
            return self.plot_x + _PLOT * (share - 0.5 + reach) / (2 * reach)

        self._heading(title)
        for tick in range(-2, 3):
            share = 0.5 + tick * reach / 2
            x, bottom = x_of(share), self.y + _ROW * len(rows)
            self.marks.append(_text(x, self.y, f"{100 * share:.0f} %", _MUTED, "middle"))
            self.marks.append(_line(x, self.y + 5, x, bottom + 4, _GRID if tick else _MUTED))
        for (name, _, against), rate in zip(rows, rates, strict=True):
            y = self._row(f"{name} v {against}" if against else name, f"{100 * rate.rate:.1f}")
            self.marks.append(_line(x_of(rate.low), y, x_of(rate.high), y, _MARK, 2))
            self.marks.append(f'<circle cx="{x_of(rate.rate):.1f}" cy="{y}" r="3" fill="{_MARK}"/>')
        self.y += 40

    def bars(self, title: str, rows: Sequence[tuple[str, float]]) -> None:
        self._heading(title)
        self.y -= _ROW
        most = max(value for _, value in rows) or 1
        for name, value in rows:
            y = self._row(name, f"{value:.2f}")
            self.marks.append(_bar(self.plot_x, y - 5, _PLOT * value / most, 10))
        self.y += 40

    def histogram(self, title: str, results: Results) -> None:
        self._heading(title)
        tallest, longest = max(results.lengths.values()), max(results.lengths)
        left, height = self.x + 50, 110
        step, base = (self.plot_x + _PLOT - left) / longest, self.y + height
        top_label = f"{100 * tallest / results.matches:.0f} %"
        self.marks.append(_text(left - 6, self.y + 4, top_label, _MUTED, "end"))
        for y in (self.y, base):
            self.marks.append(_line(left, y, left + step * longest, y, _GRID))
        for turns in range(1, longest + 1):
            x, tall = left + step * (turns - 1), height * results.lengths[turns] / tallest
            self.marks.append(_bar(x + 1, base - tall, step - 2, tall))
            if turns % 5 == 0:
                self.marks.append(_text(x + step / 2, base + 15, str(turns), _MUTED, "middle"))
        self.y = base + 40

    def _heading(self, title: str) -> None:
        self.marks.append(_text(self.x, self.y, title, extra='font-size="14" font-weight="bold"'))
        self.y += 22

    def _row(self, label: str, value: str) -> int:
        """Start a row, and give the height of its middle."""
        self.y += _ROW
        if len(label) > _MAX_LABEL_CHARS:
            label = label[: _MAX_LABEL_CHARS - 1] + "…"
        self.marks.append(_text(self.plot_x - 10, self.y, label, anchor="end"))
        self.marks.append(_text(self.plot_x + _PLOT + 42, self.y, value, _MUTED, "end"))
        return self.y - 4


def _text(
    x: float, y: float, text: str, colour: str = _INK, anchor: str = "start", extra: str = ""
) -> str:
    style = f'fill="{colour}" text-anchor="{anchor}" {extra}'.strip()
    return f'<text x="{x:.1f}" y="{y}" {style}>{escape(text)}</text>'


def _line(x1: float, y1: float, x2: float, y2: float, colour: str, width: int = 1) -> str:
    return f'<path d="M{x1:.1f} {y1}L{x2:.1f} {y2}" stroke="{colour}" stroke-width="{width}"/>'


def _bar(x: float, y: float, width: float, height: float) -> str:
    size = f'width="{width:.1f}" height="{height:.1f}"'
    return f'<rect x="{x:.1f}" y="{y:.1f}" {size} fill="{_MARK}"/>'
