"""How figures look, and showing them with alt text."""

import base64
import html
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLORS = {
    "blue": "#0072B2",
    "orange": "#E69F00",
    "green": "#009E73",
    "red": "#D55E00",
    "purple": "#CC79A7",
    "sky": "#56B4E9",
    "grey": "#777777",
}

STYLE: Any = {
    "axes.prop_cycle": mpl.rcsetup.cycler(color=list(COLORS.values())),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 11,
    "figure.constrained_layout.use": True,
    "figure.facecolor": "white",
    "figure.figsize": (7, 3.4),
    "font.size": 10,
    "image.cmap": "cividis",
    "legend.frameon": False,
    "lines.linewidth": 2,
}


def use_style() -> None:
    mpl.rcParams.update(STYLE)


@dataclass(frozen=True)
class Picture:
    """An image with a description for those who cannot see it. Notebooks display it."""

    data: bytes
    alt: str
    format: str = "png"
    width: int | None = None

    @classmethod
    def of(cls, figure: Figure, alt: str, dpi: int = 150) -> Picture:
        buffer = io.BytesIO()
        figure.savefig(buffer, format="png", dpi=dpi)
        return cls(buffer.getvalue(), alt, width=round(96 * figure.get_figwidth()))

    def save(self, path: str | Path) -> None:
        Path(path).write_bytes(self.data)

    def _repr_html_(self) -> str:
        source = f"data:image/{self.format};base64,{base64.b64encode(self.data).decode()}"
        width = f' width="{self.width}"' if self.width else ""
        return f'<img src="{source}" alt="{html.escape(self.alt)}"{width} style="max-width:100%">'

    def __repr__(self) -> str:
        return f"[Picture: {self.alt}]"


def show(figure: Figure, alt: str) -> None:
    """Display a figure in the notebook. `alt` says in a sentence what it shows."""
    import matplotlib.pyplot as plt
    from IPython.display import display

    plt.close(figure)  # or the notebook would draw it again, without the description
    display(Picture.of(figure, alt))
