"""Page through a deck at 1280x720, running its cells, and find what an audience could not read."""

import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw

from rlcamp.course.files import write
from rlcamp.course.folder import Course
from rlcamp.jupyter.browser import offline_page, served

_INSPECT = (Path(__file__).parent / "templates" / "inspect.js").read_text("utf-8")
_SHEET = (4, 5)  # columns and rows
_THUMBNAIL = (480, 270)


@dataclass
class Rehearsal:
    pages: list[str] = field(default_factory=list)  # "07", and "07b" if the slide was broken
    problems: list[str] = field(default_factory=list)
    notebook: dict[str, Any] = field(default_factory=dict)  # as it was at the end, with outputs


def rehearse(course: Course, lesson: int, pictures: Path | None = None) -> Rehearsal:
    """With `pictures`, save every page in that folder, and contact sheets of them."""
    result, shots = Rehearsal(), {}
    with served(course.root, "slides", lesson) as address, offline_page() as page:
        page.goto(address)
        page.wait_for_function("window.rlcampDeck")
        page.evaluate(_INSPECT)
        more = True
        while more:
            seen = page.evaluate("inspectPage()")
            earlier = sum(name.startswith(f"{seen['slide']:02}") for name in result.pages[-9:])
            name = f"{seen['slide']:02}{chr(ord('a') + earlier) if earlier else ''}"
            result.pages.append(name)
            result.problems += [f"slide {name} ({seen['title']}): {x}" for x in seen["problems"]]
            if pictures:
                shots[name] = page.screenshot()
                write(pictures / f"{lesson:02}-slide-{name}.png", shots[name])
            more = page.evaluate("rlcampDeck.step(1)")
        result.notebook = page.evaluate("rlcampDeck.notebook.model.toJSON()")
    names, size = list(shots), _SHEET[0] * _SHEET[1]
    for number, start in enumerate(range(0, len(names), size), 1):
        assert pictures
        sheet = _contact_sheet({name: shots[name] for name in names[start : start + size]})
        sheet.save(pictures / f"{lesson:02}-sheet-{number}.png")
    return result


def _contact_sheet(shots: dict[str, bytes]) -> Image.Image:
    columns, (width, height) = _SHEET[0], (_THUMBNAIL[0] + 8, _THUMBNAIL[1] + 24)
    sheet = Image.new("RGB", (columns * width, -(-len(shots) // columns) * height), "#444")
    for i, (name, shot) in enumerate(shots.items()):
        x, y = i % columns * width + 4, i // columns * height
        small = Image.open(io.BytesIO(shot)).resize(_THUMBNAIL, Image.Resampling.LANCZOS)
        sheet.paste(small, (x, y + 20))
        ImageDraw.Draw(sheet).text((x, y + 2), name, "white", font_size=15)
    return sheet
