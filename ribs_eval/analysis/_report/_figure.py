"""Makes figures that fit a paper's page, and saves them."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import matplotlib.style
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.patheffects import Normal
from matplotlib.text import Text
from matplotlib.ticker import EngFormatter, FixedLocator, PercentFormatter

from ribs_eval._messages import printable

# Inches: the text and one column of a two-column page; a line; a wide character.
_PAGE, _COLUMN, _LINE, _CHARACTER = 7.0, 3.4, 0.125, 0.06
_LONGEST_NAME = 120
_STYLE = {
    "font.size": 7,
    "text.parse_math": False,
    "text.hinting": "no_hinting",  # Slow, and of no use at this resolution.
    "axes.formatter.useoffset": False,
    "axes.linewidth": 0.5,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "axes.titley": 1.0,  # Finding a title's place would measure all labels again.
    "axes.titlepad": 3,
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.5,
    "legend.frameon": False,
    "legend.columnspacing": 1,
    "lines.linewidth": 1.1,
    "lines.markersize": 3,
    "pdf.compression": 1,
    "savefig.dpi": 200,
    "svg.fonttype": "none",  # The browser has fonts for every script.
    "svg.hashsalt": "ribs_eval",
}


@contextmanager
def style() -> Iterator[None]:
    """Keeps names as text and files repeatable. Only the user's fonts carry over."""
    fonts: Any = mpl.rcParams.find_all("^font")
    with (
        matplotlib.style.context(["default", fonts, _STYLE]),
        warnings.catch_warnings(),
    ):
        # There would be one for each character; lacks_characters() says it once.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def wrapped(text: str, inches: float) -> str:
    """Returns a user's text, printable and broken into lines of about a width."""
    characters = max(4, int(inches / _CHARACTER))
    return textwrap.fill(printable(text)[:_LONGEST_NAME], characters)


def panels(
    titles: Sequence[str | tuple[str, str]],
    most_columns: int,
    aspect: float,
    **options: Any,
) -> Figure:
    """Returns a figure with an Axes under each title, ``aspect`` as high as wide."""
    rows = math.ceil(len(titles) / most_columns)
    columns = math.ceil(len(titles) / rows)
    width = min(_COLUMN, _PAGE / columns)
    lines = ((title,) if isinstance(title, str) else title for title in titles)
    texts = ["\n".join(wrapped(line, width - 0.3) for line in some) for some in lines]
    height = aspect * width + _LINE * (3 + max(text.count("\n") for text in texts))
    figure = Figure((columns * width, rows * height))
    grid = figure.subplots(rows, columns, squeeze=False, **options)
    for axes, title in zip(grid.flat, texts, strict=False):
        axes.set_title(title)
        axes.locator_params(nbins=4, min_n_ticks=3, steps=[1, 2, 2.5, 5, 10])
    for axes in grid.flat[len(titles) :]:
        axes.remove()
    return figure


def label(
    axis: Axis, title: str, *, percent: bool = False, always: bool = False
) -> None:
    """Names an axis, a y axis once in a row unless ``always``; shortens its numbers."""
    axes: Any = axis.axes
    if always or axis is axes.xaxis or axes.get_subplotspec().is_first_col():
        axis.set_label_text(wrapped(title, 2.4 if axis is axes.xaxis else 1.6))
    if percent:
        axis.set_major_formatter(PercentFormatter(1))
    elif max(map(abs, axis.get_view_interval())) >= 1e4:
        axis.set_major_formatter(EngFormatter(sep=""))


def add_legend(figure: Figure, handles: Mapping[str, Any]) -> None:
    """Adds a legend at the foot of a figure, in as many columns as fit."""
    names = [wrapped(name, 2.6) for name in handles]
    entry = 0.3 + _CHARACTER * min(45, max(map(len, names)))
    columns = max(1, int(figure.get_figwidth() / entry))
    figure.legend(handles.values(), names, loc="lower center", ncols=columns)


def lacks_characters(figure: Figure) -> bool:
    """Whether some text of a figure is in none of matplotlib's fonts."""
    used = {*"".join(text.get_text() for text in figure.findobj(Text))} - {"\n"}
    families = mpl.rcParams["font.family"]
    fonts = [get_font(findfont(FontProperties(family=[name]))) for name in families]
    return not all(any(font.get_char_index(ord(c)) for font in fonts) for c in used)


def _lay_out(figure: Figure) -> None:
    """Fixes the place of everything, which savefig would work out for each format."""
    below = sum(legend.get_window_extent().y1 for legend in figure.legends) / figure.dpi
    figure.set_figheight(figure.get_figheight() + below)
    for axes in figure.axes:
        axes.spines[:].set_in_layout(False)
        for axis in axes.xaxis, axes.yaxis:
            # Ticks beyond the limits would be made and placed, though never shown.
            low, high = sorted(axis.get_view_interval())
            ticks = [tick for tick in axis.get_majorticklocs() if low <= tick <= high]
            axis.set_major_locator(FixedLocator(ticks))
    before = [axes.bbox.min for axes in figure.axes]
    above_legend = 0, below / figure.get_figheight(), 1, 1
    figure.tight_layout(pad=0.4, h_pad=1, rect=above_legend)
    figure.set_layout_engine(None)
    for axes, (left, bottom) in zip(figure.axes, before, strict=True):
        x, y = axes.yaxis.label.get_position()[0], axes.xaxis.label.get_position()[1]
        axes.xaxis.set_label_coords(0.5, (y - bottom) / axes.bbox.height)
        axes.yaxis.set_label_coords((x - left) / axes.bbox.width, 0.5)


def render(figure: Figure) -> dict[str, bytes]:
    """Returns a figure's files by format. Without dates, they are repeatable."""
    _lay_out(figure)
    files = {fmt: io.BytesIO() for fmt in ["svg", "png", "pdf"]}
    figure.savefig(files["svg"], format="svg", metadata={"Date": None})
    figure.savefig(files["png"], format="png", pil_kwargs={"compress_level": 1})
    # As outlines, text needs no embedded font, which publishers are strict about.
    for text in figure.findobj(Text):
        text.set_path_effects([Normal()])
    figure.savefig(files["pdf"], format="pdf", metadata={"CreationDate": None})
    return {fmt: file.getvalue() for fmt, file in files.items()}
