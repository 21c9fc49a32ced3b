"""The clinic's reports as cards: HTML in a notebook, and text elsewhere."""

import textwrap
from collections.abc import Iterable
from html import escape

from rlcamp.checking.cards import LOOKS, Card, _box, _prose

Row = tuple[str, str, str]  # a key of LOOKS, a name, and what was seen


def report_card(passed: bool, headline: str, rows: list[Row], remarks: Iterable[str]) -> Card:
    sign, _, color = LOOKS["pass" if passed else "fail"]
    cells, lines = "", [f"{sign} {headline}"]
    width = max((len(name) for _, name, _ in rows), default=0)
    for status, name, text in rows:
        mark, _, tint = LOOKS[status]
        cells += f'<div><b style="color:{tint}">{mark}</b> {escape(name)}</div>'
        cells += _prose(text).replace("margin-top:6px;", "")
        label = f"  {mark} {name:<{width}}  "
        lines.append(
            textwrap.fill(text, 100, initial_indent=label, subsequent_indent=" " * len(label))
        )
    grid = "display:grid;grid-template-columns:max-content 1fr;gap:2px 14px;margin-top:6px"
    body = f'<b>{escape(lines[0])}</b><div style="{grid}">{cells}</div>'
    for remark in remarks:
        body += _prose(remark)
        lines.append(textwrap.fill(remark, 100))
    return Card(_box(color, body), "\n".join(lines))


class Report:
    """Shows itself as its `card()`."""

    def card(self) -> Card:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        return self.card().html

    def __repr__(self) -> str:
        return self.card().text
