"""What every plot shares: its style, and that users' text stays text."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from thetastream.cli.terminal import printable

ACCENT, DARK, BLUE, QUIET = "#d9480f", "#1b2a41", "#4c78a8", "#667085"

_WIDTH = 15  # inches
_STYLE = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "font.size": 10,
    "date.converter": "concise",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": QUIET,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.formatter.useoffset": False,
    "legend.fontsize": 9,
    "legend.edgecolor": "none",
}


@contextmanager
def canvas(title: str, height: float, file: Path) -> Iterator[Figure]:
    """A figure that is saved at the end. The file's ending chooses the format."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(_WIDTH, height), dpi=120, layout="constrained")
        figure.get_layout_engine().set(w_pad=0.15, h_pad=0.1)  # type: ignore[union-attr,call-arg]
        figure.suptitle(title, fontsize=13, fontweight="bold")
        yield figure
        figure.savefig(file)


def say_instead(axes: Axes, text: str) -> None:
    axes.text(0.5, 0.5, text, ha="center", color=QUIET, transform=axes.transAxes)
    axes.set_axis_off()


def short(name: str, longest: int = 40) -> str:
    name = printable(name)
    return name if len(name) <= longest else f"{name[: longest - 1]}…"
