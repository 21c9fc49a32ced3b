"""A cell's Markdown, code and outputs as HTML."""

import re
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

# As in Jupyter, formulas are set aside before Markdown can read their _, * and |. Code is skipped.
_FORMULA = re.compile(
    r"(?P<code>(?P<ticks>`+).+?(?P=ticks)|\\\$)|\$\$(?P<block>.+?)\$\$"
    r"|\$(?P<inline>(?:[^$\n]|\n(?!\n))+)\$",
    re.DOTALL,
)
_SET_ASIDE = "\ue000{}\ue001"
_ALLOWED_TAG = re.compile(
    r"(</?(?:details|summary|code|kbd|b|i|em|strong|sub|sup|br) ?/?>"
    r'|<img(?: (?:src|alt|width)="[^"<>]*")+ ?/?>|&#?\w+;)'
)


def python(source: str) -> str:
    return highlight(source, PythonLexer(), HtmlFormatter(cssclass="code"))


def code_styles() -> str:
    light, dark = (
        "\n".join(HtmlFormatter(style=name).get_token_style_defs(".code"))
        for name in ("default", "github-dark")
    )
    return f"{light}\n@media screen and (prefers-color-scheme: dark) {{\n{dark}\n}}\n"


def _only_allowed_tags(_renderer: Any, tokens: Any, index: int, *_: Any) -> str:
    pieces = _ALLOWED_TAG.split(re.sub(r"<!--.*?-->", "", tokens[index].content, flags=re.DOTALL))
    return "".join(piece if i % 2 else escape(piece) for i, piece in enumerate(pieces))


_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_MARKDOWN.add_render_rule("html_block", _only_allowed_tags)
_MARKDOWN.add_render_rule("html_inline", _only_allowed_tags)


def markdown(source: str) -> str:
    formulas: list[re.Match[str]] = []

    def set_aside(match: re.Match[str]) -> str:
        if match["code"]:
            return match[0]
        formulas.append(match)
        return _SET_ASIDE.format(len(formulas) - 1)

    def put_back(match: re.Match[str]) -> str:
        if match[1] is None:  # within a tag, such as an image's description, it stays text
            return re.sub(place, lambda inner: escape(formulas[int(inner[1])][0]), match[0])
        block, inline = formulas[int(match[1])].group("block", "inline")
        tex = re.sub(r"\n> ?", "\n", block or inline)  # a quotation's margin is no part of it
        tex = rf"\[{tex}\]" if block else rf"\({tex}\)"
        return f'<span class="formula">{escape(tex)}</span>'

    place = _SET_ASIDE.format(r"(\d+)")
    return re.sub(f"{place}|<[^>]*>", put_back, _MARKDOWN.render(_FORMULA.sub(set_aside, source)))


def output(item: dict[str, Any]) -> str:
    """The richest form of a code cell's output that needs no kernel."""
    data = {kind: "".join(x) for kind, x in item.get("data", {}).items() if "json" not in kind}
    text = "".join(item.get("text", "")) or data.get("text/plain", "")
    if "text/html" in data:
        return data["text/html"]
    if "text/markdown" in data:
        return markdown(data["text/markdown"])
    for kind in ("image/png", "image/jpeg", "image/gif"):
        if kind in data:
            return f'<img src="data:{kind};base64,{escape(data[kind])}" alt="{escape(text)}">'
    plain = re.sub(r"\x1b\[[\d;]*[A-Za-z]", "", text).rstrip()
    return f"<pre>{escape(plain)}</pre>" if plain else ""
