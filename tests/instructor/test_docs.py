"""The manual names only what exists, and leaves no setting out."""

import json
import re
from functools import cache
from importlib import import_module
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

import rlcamp.functions as F
from rlcamp.clinic.probes import PROBES
from rlcamp.course.copies import lessons, read_notebook
from rlcamp.course.folder import Course
from rlcamp.course.keys import Key

ROOT = Path(__file__).parents[2]
DOCS, KEY = ROOT / "docs", Key.read(Course(ROOT).keys)
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.glob("*.md")])
ALGORITHMS = {lab.algorithm: lab.name for lab in KEY.labs.values() if lab.algorithm}
LESSONS = lessons(Course(ROOT))

parse = MarkdownIt().enable("table").parse


def page(name):
    return (DOCS / f"{name}.md").read_text("utf-8")


def headings(text):
    tokens = parse(text)
    return [tokens[i + 1].content for i, x in enumerate(tokens) if x.type == "heading_open"]


def rows(text, first_column):
    """The rows, by column name, of every table that begins with this column."""
    found, names, cells = [], [], []
    for token in parse(text):
        if token.type == "tr_open":
            cells = []
        elif token.type == "inline":
            cells = [*cells, token.content]
        elif token.type == "table_open":
            names = []
        elif token.type == "tr_close" and not names:
            names = cells
        elif token.type == "tr_close" and names[0] == first_column:
            found.append(dict(zip(names, cells, strict=True)))
    return found


def quoted(cell):
    return re.findall(r"`([^`]+)`", cell)


@cache
def prose(lesson):
    cells = read_notebook(LESSONS[lesson])["cells"]
    return "\n\n".join("".join(x["source"]) for x in cells if x["cell_type"] == "markdown")


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    inline = [x for token in parse(path.read_text("utf-8")) for x in token.children or []]
    dead = []
    for link in filter(None, (x.attrs.get("href") or x.attrs.get("src") for x in inline)):
        parts = urlsplit(link)
        target = path.parent / unquote(parts.path) if parts.path else path
        if parts.scheme:
            continue
        if not target.exists():
            dead.append(link)
        elif parts.fragment:
            titles = headings(target.read_text("utf-8"))
            anchors = [re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in titles]
            dead += [link] * (unquote(parts.fragment) not in anchors)
    assert not dead


def value_in(cell):
    try:
        return json.loads(cell if cell.startswith("[") else cell.replace(",", ""))
    except ValueError:
        return None if cell == "none" else cell.strip("`")


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_setting_is_listed_with_its_default(algorithm):
    listed = {
        name: value_in(cell)
        for row in rows(page("training") + page("projects"), "Setting")
        if (cell := row.get(algorithm) or row.get("Default"))
        for name in quoted(row["Setting"])
    }
    kind = getattr(import_module(f"solutions.{ALGORITHMS[algorithm]}"), algorithm)
    assert listed == kind.settings_type().as_data()


def test_every_operation_and_probe_is_listed():
    assert set(re.findall(r"`F\.(\w+)", page("learners"))) == set(F.__all__)
    listed = [row["Probe"].strip("`") for row in rows(page("debugging"), "Probe")]
    assert listed == [probe.name for probe in PROBES]


@pytest.mark.parametrize("lesson", LESSONS)
def test_the_guide_names_real_demos_and_mistakes(lesson):
    section = page("teaching").split(f"\n### {lesson:02} ")[1].split("\n#")[0]
    demos = {" ".join(name.split()) for name in re.findall(r'"([^"]+)"', section)}
    assert demos and demos <= {re.sub(r"^\d+\. ", "", x) for x in headings(prose(lesson))}
    expected = rows(section, "Expect")
    assert expected
    for row in expected:
        exercise = KEY.exercises[row["In"].strip("`")]
        assert exercise.lesson == lesson
        assert set(quoted(row["Expect"])) <= {variant.name for variant in exercise.variants}


def test_the_guide_counts_as_the_lessons_do():
    table = {int(row["Lesson"][:2]): row for row in rows(page("teaching"), "Lesson")}
    assert list(table) == list(LESSONS)
    for lesson, row in table.items():
        cards = list(map(int, re.findall(r"\*\*About\*\* (\d+) minute", prose(lesson))))
        assert (int(row["Exercises"]), int(row["Of which on the cards"])) == (
            len(cards),
            sum(cards),
        )
        assert quoted(row["Labs"]) == [x.name for x in KEY.labs.values() if x.lesson == lesson]
    for week in rows(page("teaching"), "Week"):
        taught = [table[int(number)] for number in week["Lessons"].split(",")]
        labs = quoted(week["Assignment's `labs`"])
        assert labs == [lab for row in taught for lab in quoted(row["Labs"])]
        assert int(week["Minutes"]) == sum(int(row["Minutes"]) for row in taught)
        assert int(week["Points"]) == sum(x.points for lab in labs for x in KEY.select(lab))
    points = sum(exercise.points for exercise in KEY.exercises.values())
    whole = f"{len(KEY.exercises)} exercises in {len(LESSONS)} lessons, for {points} points"
    assert whole in " ".join(page("instructors").split())
