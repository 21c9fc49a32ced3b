"""Verdicts and hints as HTML for a notebook, and as text for everywhere else."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape

from rlcamp.checking.verdict import Verdict
from rlcamp.course.keys import Key

# A sign as well as a colour, and tints that let a light or a dark theme show through.
LOOKS = {
    "pass": ("✓", "passed", "#009E73"),
    "fail": ("✗", "not right yet", "#D55E00"),
    "error": ("!", "could not run", "#CC79A7"),
    "todo": ("○", "to do", "#888888"),
}
_CODE = "font-family:var(--jp-code-font-family,monospace);font-size:13px;line-height:1.35"
_PRE = f"{_CODE};white-space:pre-wrap;text-align:left;background:none;margin:0;padding:0"


@dataclass(frozen=True)
class Card:
    html: str
    text: str

    def _repr_html_(self) -> str:
        return self.html

    def __repr__(self) -> str:
        return self.text


def _prose(text: str) -> str:
    marked = re.sub("`([^`\n]+)`", r"<code>\1</code>", escape(text))
    return f'<div style="margin-top:6px;max-width:52em">{marked}</div>'


def _box(color: str, body: str) -> str:
    style = f"border-left:5px solid {color};background:{color}14;padding:9px 14px;margin:4px 0"
    # The classes keep MathJax from reading a learner's dollar signs as formulas.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore" style="{style};line-height:1.45">{body}</div>'
    )


def headline(verdict: Verdict) -> str:
    sign, words, _ = LOOKS[verdict.status]
    return f"{sign} {verdict.exercise}: {verdict.mistake or words}"


def _folded(hints: Sequence[str]) -> str:
    """Each hint holds the next, so that they open one at a time."""
    html = ""
    for number, hint in reversed(list(enumerate(hints, 1))):
        label = f"{'Stuck? ' * (number == 1)}Hint {number} of {len(hints)}"
        summary = f'<summary style="cursor:pointer">{label}</summary>'
        html = f'<details style="margin-top:6px">{summary}{_prose(hint)}{html}</details>'
    return html


def verdict_card(verdict: Verdict, offer_hint: bool = True, hints: Sequence[str] = ()) -> Card:
    color = LOOKS[verdict.status][2]
    body = f"<b>{escape(headline(verdict))}</b>{_prose(verdict.summary)}"
    if verdict.place:
        body += f'<pre style="{_PRE};margin-top:6px;opacity:.85">{escape(verdict.place)}</pre>'
    if verdict.evidence:
        cells = ""
        for label, text in verdict.evidence:
            weight = "bold" if label.partition(" ")[0] in ("expected", "got") else "normal"
            cells += f'<div style="{_CODE};text-align:right;font-weight:{weight}">'
            cells += f'{escape(label)}</div><pre style="{_PRE}">{escape(text)}</pre>'
        grid = "display:grid;grid-template-columns:max-content 1fr;gap:4px 14px;margin-top:6px"
        body += f'{_prose(verdict.case)}<div style="{grid}">{cells}</div>'
    if hints and verdict.status != "pass":
        body += _folded(hints)
    elif offer_hint and verdict.status == "fail":
        body += _prose(f'Stuck? Run `rlcamp.hint("{verdict.exercise}")` in a new cell.')
    return Card(_box(color, body), f"{headline(verdict)}\n{verdict.message}")


def hint_card(exercise: str, hints: list[str], total: int) -> Card:
    lines = [f"Hint {number} of {total}: {hint}" for number, hint in enumerate(hints, 1)]
    if len(hints) < total:
        lines.append("Ask again for the next one.")
    body = f"<b>{escape(exercise)}</b>" + "".join(map(_prose, lines))
    return Card(_box("#0072B2", body), "\n".join(lines))


def next_step(key: Key, verdicts: list[Verdict]) -> str:
    left = [verdict for verdict in verdicts if verdict.status != "pass"]
    text = f"{len(verdicts) - len(left)} of {len(verdicts)} exercises pass."
    if left:
        text += f" Next: {left[0].exercise}, in lesson {key.exercises[left[0].exercise].lesson:02}."
    return text


def progress_card(
    key: Key, verdicts: list[Verdict], lessons: Mapping[int, str] | None = None, labs: str = ""
) -> Card:
    """`lessons` and `labs` are the addresses to link to: of each notebook, and of labs/."""
    status = {verdict.exercise: verdict.status for verdict in verdicts}

    def link(address: str | None, html: str, function: str = "") -> str:
        target = f'href="{escape(address or "")}" data-function="{escape(function)}"'
        return f"<a {target}>{html}</a>" if address else html

    def lesson(number: int, words: str = "") -> str:
        return link((lessons or {}).get(number), f"{words}{number:02}")

    def lab_file(lab: str, text: str, function: str = "") -> str:
        return link(labs and f"{labs}/{lab}.py", escape(text), function)

    def tile(name: str) -> str:
        sign, words, color = LOOKS[status[name]]
        style = (
            f"display:inline-block;width:1.6em;margin:1px;text-align:center;background:{color}55"
        )
        return f'<span title="{escape(name)}: {words}" style="{style}">{sign}</span>'

    rows, cells = [], ""
    for lab in key.labs.values():
        names = [each.name for each in lab.exercises]
        signs = " ".join(LOOKS[status[name]][0] for name in names)
        rows.append(f"{lab.lesson:02}  {lab.name:<14} {signs}")
        label = f"{lesson(lab.lesson)} {lab_file(lab.name, lab.name)}"
        cells += f'<div style="display:flex"><span style="flex:0 0 8.5em">{label}</span>'
        cells += f"<span>{''.join(map(tile, names))}</span></div>"
    legend = "    ".join(f"{sign} {words}" for sign, words, _ in LOOKS.values())
    advice = next_step(key, verdicts)
    heading = escape(advice)
    if left := [key.exercises[name] for name in status if status[name] != "pass"]:
        first = left[0]
        heading = heading.replace(first.name, lab_file(first.lab, first.name, first.function))
        heading = heading.replace(f"lesson {first.lesson:02}", lesson(first.lesson, "lesson "))
    body = f'<b>{heading}</b><div style="columns:22em;margin:8px 0">{cells}</div>'
    body += f'<div style="white-space:pre-wrap;opacity:.8">{legend}</div>'
    return Card(_box("#0072B2", body), "\n".join([*rows, "", legend, advice]))
