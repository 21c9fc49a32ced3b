"""Executed lessons as linked pages that open from a folder, with no server and no network."""

import posixpath
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import jupyter_server_mathjax
from bs4 import BeautifulSoup
from jinja2 import Environment, FileSystemLoader

from rlcamp.course.folder import Course
from rlcamp.course.keys import Key
from rlcamp.presenting import markup

_TEMPLATES = Path(__file__).parent / "templates"
_MATHJAX = Path(jupyter_server_mathjax.__file__).parent / "static"
_MATHJAX_PARTS = ("MathJax.js", "LICENSE", "config/*", "extensions/**/*", "jax/**/*", "fonts/**/*")


@dataclass(frozen=True)
class Page:
    file: str
    title: str
    body: str
    question: str = ""
    sections: tuple[tuple[str, str], ...] = ()  # (anchor, heading)


def fixed_files(course: Course, lessons: Collection[str]) -> dict[str, bytes]:
    """All that does not wait for the lessons to run: styles, MathJax, figures and the stubs."""
    style = (_TEMPLATES / "site.css").read_text("utf-8") + markup.code_styles()
    files = {"assets/site.css": style.encode()}
    for path in (x for part in _MATHJAX_PARTS for x in _MATHJAX.glob(part) if x.is_file()):
        files[f"assets/mathjax/{path.relative_to(_MATHJAX).as_posix()}"] = path.read_bytes()
    texts = [(course.notebooks / f"{name}.ipynb").read_text("utf-8") for name in lessons]
    for path in course.notebooks.glob("figures/*"):
        if path.is_file() and any(f"figures/{path.name}" in unquote(text) for text in texts):
            files[f"figures/{path.name}"] = path.read_bytes()
    for lab in Key.read(course.keys).labs.values():
        if lab.lesson in {int(name[:2]) for name in lessons}:
            page = Page(f"lab_{lab.name}.html", f"labs/{lab.name}.py", markup.python(lab.stub))
            files[page.file] = _render("stub.html", page=page)
    return files


def page_names(lessons: Collection[str]) -> list[str]:
    return ["index.html", *(f"{name}.html" for name in lessons)]


def pages(notebooks: dict[str, Any], fixed: Collection[str]) -> dict[str, bytes]:
    """The index and a page for each notebook, which may link to each other and to `fixed`."""
    targets = {*fixed, *page_names(notebooks)}
    lessons = [_page(name, notebook, targets) for name, notebook in notebooks.items()]
    files = {"index.html": _render("index.html", lessons=lessons)}
    befores, afters = [None, *lessons], [*lessons[1:], None]
    for before, page, after in zip(befores, lessons, afters, strict=False):
        files[page.file] = _render("lesson.html", page=page, before=before, after=after)
    return files


def _render(template: str, **values: Any) -> bytes:
    jinja = Environment(loader=FileSystemLoader(_TEMPLATES), autoescape=True)
    return jinja.get_template(template).render(values).encode()


def _page(name: str, notebook: Any, targets: Collection[str]) -> Page:
    parts = []
    for cell in notebook["cells"]:
        source = "".join(cell["source"])
        if cell["cell_type"] == "markdown":
            parts.append(markup.markdown(source))
        elif cell["cell_type"] == "code" and source.strip():
            outputs = filter(None, map(markup.output, cell["outputs"]))
            parts += [markup.python(source), *(f'<div class="output">{x}</div>' for x in outputs)]
    soup = BeautifulSoup("\n".join(parts), "html.parser")
    for heading in soup.select("h1, h2, h3"):
        heading["id"] = heading.get_text().replace(" ", "-")  # as in Jupyter
    _relink(soup, targets)
    title, question = soup.select_one("h1"), soup.select_one("h1 + p > strong")
    return Page(
        f"{name}.html",
        title.get_text() if title else name,
        str(soup),
        question.decode_contents() if question else "",
        tuple((str(each["id"]), each.decode_contents()) for each in soup.select("h2")),
    )


def _relink(soup: BeautifulSoup, targets: Collection[str]) -> None:
    """Point links at the exported files. One that leads to none becomes plain text."""
    for link in soup.select("a[href]"):
        address = urlsplit(str(link["href"]))
        if address.scheme in ("http", "https", "mailto") or not address.path:
            continue
        folder, file = posixpath.split(posixpath.normpath(unquote(address.path)))
        stem, suffix = posixpath.splitext(file)
        by_kind = {("", ".ipynb"): f"{stem}.html", ("../labs", ".py"): f"lab_{stem}.html"}
        target = by_kind.get((folder, suffix), posixpath.join(folder, file))
        if target in targets:
            link["href"] = target + (f"#{address.fragment}" if address.fragment else "")
        else:
            link.unwrap()
    for image in soup.select("img"):
        source = unquote(str(image.get("src", "")))
        if not source.startswith("data:") and posixpath.normpath(source) not in targets:
            image.replace_with(f"[Picture: {image.get('alt') or source}]")
