"""Live demos: a figure that is redrawn as sliders move.

The picture is an ordinary output under the sliders, not a widget, so a saved notebook keeps it.
"""

import functools
import gc
import html
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from rlcamp.errors import InputError, explain, raised_at
from rlcamp.plots.style import Picture

_CACHED = 200  # pictures kept for each demo, of about 60 kB
_DPI = 120

# This arrives with the sliders, so the caption shows exactly where they do not.
_CSS = """
.jp-OutputArea:has(.rlcamp-sliders) .rlcamp-caption { display: none }
.rlcamp-sliders .widget-label { flex: none; max-width: none }
.rlcamp-sliders .widget-readout { flex: none; max-width: none; text-align: left; margin-left: 6px }
.rlcamp-sliders { column-gap: 20px }
"""
# This is saved with the picture. It hides JupyterLab's complaint that the widgets have gone.
_SAVED_CSS = """
.jp-OutputArea:has(.rlcamp-demo):not(:has(.rlcamp-sliders)) .jupyter-widgets:not(:has(*)) {
  display: none
}
"""


class Slider:
    """A labelled choice among `values`, which begins at `start`, or else at the first."""

    def __init__(self, label: str, values: Iterable[Any], start: Any = None) -> None:
        self.label, self.values = label, tuple(values)
        self.texts = [_text(value) for value in self.values]
        if len(self.texts) < 2 or len(set(self.texts)) < len(self.texts):
            raise InputError(f"The slider {label!r} needs two or more values, all different.")
        if start is not None and _text(start) not in self.texts:
            choices = ", ".join(self.texts)
            raise InputError(f"The slider {label!r} cannot start at {start}. It has: {choices}.")
        self.start = 0 if start is None else self.texts.index(_text(start))


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{value:,}"
    if isinstance(value, Real):
        return f"{round(float(value), 12) + 0.0:g}".replace("inf", "∞")  # + 0.0 turns -0 into 0
    return str(value)


class Demo:
    """The pictures of `draw`, by position: one index into each slider's values."""

    def __init__(self, draw: Callable[..., Figure], alt: str, sliders: dict[str, Slider]) -> None:
        self._draw, self._alt, self.sliders = draw, alt, sliders
        self._places: list[Bbox] = []
        self._size = (0, 0)
        self.start = tuple(slider.start for slider in sliders.values())
        self.picture = functools.lru_cache(_CACHED)(self.render)
        self.picture(self.start)  # an error here is the cell's

    def caption(self, position: tuple[int, ...]) -> str:
        pairs = zip(self.sliders.values(), position, strict=True)
        return "; ".join(f"{slider.label}: {slider.texts[index]}" for slider, index in pairs)

    def render(self, position: tuple[int, ...]) -> Picture:
        """Draw and encode one picture, without the cache."""
        with _collecting_afterwards():
            return self._render(position)

    def _render(self, position: tuple[int, ...]) -> Picture:
        pairs = zip(self.sliders.items(), position, strict=True)
        with _closing_new_figures():
            figure = self._draw(**{name: slider.values[index] for (name, slider), index in pairs})
        if not isinstance(figure, Figure):
            raise InputError(f"A demo has to return its Figure, not {type(figure).__name__}.")
        if len(figure.axes) == len(self._places):  # the axes stay put, and no time goes on layout
            with mpl.rc_context({"figure.constrained_layout.use": False}):
                figure.set_layout_engine(None)
            for axes, place in zip(figure.axes, self._places, strict=True):
                axes.set_position(place)
        picture = Picture.of(figure, f"{self._alt} Shown at {self.caption(position)}.", _DPI)
        if not self._places:
            self._places = [axes.get_position(original=True) for axes in figure.axes]
            self._size = (round(96 * figure.get_figwidth()), round(96 * figure.get_figheight()))
        return picture

    def output(self, position: tuple[int, ...], live: bool = False) -> dict[str, str]:
        """Return the picture, or in the same space what went wrong, as HTML and as text."""
        try:
            picture = self.picture(position)
            text, body = repr(picture), picture._repr_html_()
        except (Exception, SystemExit) as error:
            lines = [f"No figure at {self.caption(position)}.", explain(error), raised_at(error)]
            text = "\n".join(filter(None, lines))
            style = "white-space:pre-wrap;line-height:1.5;padding:1em;border-left:4px solid #D55E00"
            body = f'<div role="alert" style="{style}">{html.escape(text)}</div>'
        width, height = self._size
        frame = f"width:{width}px;max-width:100%;aspect-ratio:{width}/{height};line-height:0"
        caption = html.escape(f"{self.caption(position)}.")
        if live:
            caption += f" Run this cell to get the sliders.<style>{_SAVED_CSS}</style>"
        return {
            "text/plain": text,
            "text/html": f'<div class="rlcamp-demo" style="{frame};overflow:auto">{body}</div>'
            f'<div class="rlcamp-caption"><em>{caption}</em></div>',
        }


@contextmanager
def _collecting_afterwards() -> Iterator[None]:
    """A figure that outlives a garbage collection counts as old. Every few figures, that sets off
    a search of the whole kernel, which takes longer than two redraws."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def _closing_new_figures() -> Iterator[None]:
    """Or the notebook would show each figure again, even one left half drawn by an error."""
    import matplotlib.pyplot as plt

    before = set(plt.get_fignums())
    try:
        yield
    finally:
        for number in set(plt.get_fignums()) - before:
            plt.close(number)


def explore(draw: Callable[..., Figure], alt: str, /, **sliders: Slider) -> None:
    """Show `draw(**values)` under a slider for each keyword, and redraw it as they move.

    With RLCAMP_STILL=1 in the environment, show only the picture at the starting values.
    """
    from IPython.display import DisplayHandle, display

    demo = Demo(draw, alt, sliders)
    if os.environ.get("RLCAMP_STILL") == "1":
        display(demo.output(demo.start), raw=True)
        return
    handle = DisplayHandle()
    panel = _panel(sliders.values(), lambda at: handle.update(demo.output(at, live=True), raw=True))
    labels = ", ".join(slider.label for slider in sliders.values())
    display(panel._repr_mimebundle_() | {"text/plain": f"[Sliders: {labels}]"}, raw=True)
    handle.display(demo.output(demo.start, live=True), raw=True)


def _panel(sliders: Iterable[Slider], redraw: Callable[[tuple[int, ...]], None]) -> Any:
    import ipywidgets as widgets  # type: ignore[import-untyped]

    controls, css = [], _CSS
    for slider in sliders:
        longest = max(map(len, slider.texts)) + 1
        control = widgets.SelectionSlider(
            description=slider.label,
            options=slider.texts,
            index=slider.start,
            style={"description_width": "initial"},
            layout={"width": f"calc(190px + {len(slider.label) + longest}ch)", "max_width": "98%"},
        )
        # A readout that changed its width would move the track under the pointer.
        css += f".rlcamp-{longest}ch .widget-readout {{ min-width: {longest}ch !important }}\n"
        controls.append(control.add_class(f"rlcamp-{longest}ch"))
    # Drawing inside the handler leaves no backlog: until the kernel is idle again, the browser
    # holds a slider's moves back, and then it sends only the latest.
    for control in controls:
        control.observe(lambda _: redraw(tuple(each.index for each in controls)), "index")
    sheet = widgets.HTML(f"<style>{css}</style>", layout={"display": "none"})
    panel = widgets.Box([*controls, sheet], layout={"flex_flow": "row wrap"})
    return panel.add_class("rlcamp-sliders")
