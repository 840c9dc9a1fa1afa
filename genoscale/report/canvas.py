"""The figure and the look that all plots share.

Margins are set in inches, since a layout engine draws each figure twice. Nothing here touches pyplot or
changes Matplotlib's settings.
"""

import io
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

INK, MUTED, FAINT, RULE = "#1c2733", "#5b6875", "#b4bec8", "#e6eaee"
BLUE, ORANGE = "#1f6fb2", "#d9622b"
PALETTE = (BLUE, ORANGE, "#1d9a78", "#8a5fbf", "#d4a017", "#c9508f", "#4cb3d4", "#7a5c3e", "#7f9c2c", MUTED)
SET_COLOURS = {"cv": BLUE, "test": ORANGE}
SHADES = LinearSegmentedColormap.from_list("shades", ["#f3f6f9", "#7fb2dc", "#14497a"])
SIGNED = LinearSegmentedColormap.from_list("signed", [BLUE, "#f7f7f7", ORANGE])
HALF, FULL, HEIGHT = 5.6, 11.8, 3.9
TITLE_ROOM = 0.45
FONT_SIZE = 9.5
_REGULAR, BOLD = 400, 700
_WIDE_FONTS = ("Noto Sans CJK JP", "PingFang SC", "Microsoft YaHei", "Arial Unicode MS")


class Plot(Figure):
    """A Matplotlib figure that a notebook shows without pyplot."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return self.encoded("png", dpi=192), {"width": round(self.get_figwidth() * 96)}

    def encoded(self, format: str, **options: Any) -> bytes:
        with io.BytesIO() as file, _any_script():
            self.savefig(file, format=format, facecolor="white", **options)
            return file.getvalue()


@contextmanager
def _any_script() -> Iterator[None]:
    """A letter that no font has is drawn as a box, which is no reason to warn: the tables spell it."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


@cache
def _families(mono: bool, weight: int = _REGULAR) -> list[str]:
    """Matplotlib complains of a font that is absent, or lacks the weight, even if no letter needs it."""
    installed = {font.name for font in fontManager.ttflist if font.weight == weight}
    return ["DejaVu Sans Mono" if mono else "DejaVu Sans", *(one for one in _WIDE_FONTS if one in installed)]


def lettering(
    size: float = FONT_SIZE, colour: str = INK, mono: bool = False, weight: int = _REGULAR
) -> dict[str, Any]:
    """Text options under which `$x$` stays text."""
    font = {"size": size, "family": _families(mono, weight), "weight": weight}
    return {**font, "color": colour, "parse_math": False, "usetex": False}


def text_width(texts: Iterable[str], size: float = FONT_SIZE, mono: bool = False) -> float:
    """The width of the widest text, in inches, with room for the hinting that widens it in pixels."""
    font = FontProperties(family=_families(mono), size=size)
    with _any_script():
        widths = [text_to_path.get_text_width_height_descent(text, font, False)[0] for text in set(texts)]
    return 1.08 * max(widths, default=0) / 72


def canvas(title: str, width: float = HALF, height: float = HEIGHT) -> Plot:
    figure = Plot((width, height), facecolor="white", layout="none")  # type: ignore[arg-type]
    figure.text(0.04 / width, 1 - 0.08 / height, title, va="top", **lettering(11.5, weight=BOLD))
    return figure


def panel(
    figure: Plot,
    x: str = "",
    y: str = "",
    *,
    left: float = 0.75,
    right: float = 0.15,
    bottom: float = 0.58,
    top: float = TITLE_ROOM,
    ticks: str = "xy",
) -> Axes:
    """Axes with the given labels and margins. Only the axes named in `ticks` are drawn."""
    width, height = figure.get_size_inches()
    box = (left / width, bottom / height, 1 - (left + right) / width, 1 - (bottom + top) / height)
    axes = figure.add_axes(box, facecolor="white", axisbelow=True)
    for side, spine in axes.spines.items():
        spine.set(visible=side == "bottom" and "x" in ticks, color=FAINT)
    for name, axis, label in (("x", axes.xaxis, x), ("y", axes.yaxis, y)):
        if name not in ticks:
            axis.set(visible=False, major_locator=NullLocator())
            continue
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        axis.set_major_formatter(FuncFormatter(_tick))
        axis.set_tick_params(length=0, pad=4, labelsize=9, labelcolor=MUTED)
        axis.grid(True, color=RULE, linewidth=0.8)
        axis.set_label_text(label, **lettering(colour=MUTED))
    # Fixed places spare Matplotlib from measuring every tick label again.
    axes.xaxis.set_label_coords(0.5, -0.3 / (box[3] * height))
    axes.yaxis.set_label_coords(-(left - 0.21) / (box[2] * width), 0.5)
    axes.set_title("", y=1)
    return axes


def _tick(value: float, position: Any = None) -> str:
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e6 and value % 1 == 0 else f"{value + 0.0:.6g}"


def logarithmic(axes: Axes, name: str) -> None:
    """A log scale whose labels are plain numbers."""
    axes.set(**{f"{name}scale": "log"})
    axis = getattr(axes, f"{name}axis")
    axis.set(major_locator=LogLocator(numticks=7), minor_locator=NullLocator())
    axis.set_major_formatter(FuncFormatter(_tick))


def name_rows(axes: Axes, names: Sequence[str], **options: Any) -> None:
    """Name the rows 0, 1, ... from the top. Plain text is several times quicker than ticks."""
    axes.set_ylim(len(names) - 0.5, -0.5)
    place = axes.get_yaxis_transform()
    margin = 0.08 / (axes.get_position().width * axes.figure.bbox.width / axes.figure.dpi)
    for row, name in enumerate(names):
        axes.text(-margin, row, name, transform=place, ha="right", va="center", **lettering(**options))


def column_room(names: Sequence[str], width: float, size: float = FONT_SIZE) -> tuple[bool, float]:
    """Whether names must stand upright under columns of `width` inches, and the height that they take."""
    widest = text_width(names, size)
    return (True, widest + 0.15) if widest > 0.95 * width else (False, 0.3)


def name_columns(
    axes: Axes, names: Sequence[str], upright: bool, size: float = FONT_SIZE, at: Any = None
) -> None:
    margin = 0.07 / (axes.get_position().height * axes.figure.bbox.height / axes.figure.dpi)
    options = {"ha": "center", "va": "top", "rotation": 90 * upright, **lettering(size)}
    for place, name in zip(range(len(names)) if at is None else at, names, strict=True):
        axes.text(place, -margin, name, transform=axes.get_xaxis_transform(), **options)


def cells(axes: Axes, values: Any, **options: Any) -> None:
    """A matrix as sharp rectangles, first row on top."""
    axes.imshow(values, aspect="auto", interpolation="none", origin="upper", **options)


def legend(axes: Axes, entries: Sequence[tuple[Any, str]], place: str, **options: Any) -> None:
    """`entries` pairs artists with their labels."""
    # Matplotlib would drop a label that starts with an underscore, so the texts are set afterwards.
    options = {"fontsize": 9, "framealpha": 0.85, "facecolor": "white", "edgecolor": "none", **options}
    box = axes.legend([artist for artist, _ in entries], ["-"] * len(entries), loc=place, **options)  # type: ignore[call-overload]
    for text, (_, label) in zip(box.get_texts(), entries, strict=True):
        text.set(text=label, **lettering(options["fontsize"]))


def legend_below(
    axes: Axes, entries: Sequence[tuple[Any, str]], columns: int = 1, title: str | None = None
) -> None:
    """The figure grows by the room that it takes, so that it covers no curve."""
    figure: Any = axes.figure
    (width, height), box = figure.get_size_inches(), axes.get_position()
    more = 0.2 * (-(-len(entries) // columns) + bool(title)) + 0.05
    figure.set_size_inches(width, total := height + more)
    axes.set_position((box.x0, (box.y0 * height + more) / total, box.width, box.height * height / total))
    for text in figure.texts:
        text.set_y((text.get_position()[1] * height + more) / total)
    place = {"bbox_to_anchor": (0.5, 0), "bbox_transform": figure.transFigure, "borderaxespad": 0}
    legend(axes, entries, "lower center", ncols=columns, title=title, title_fontsize=9, **place)


def legend_above(axes: Axes, entries: Sequence[tuple[Any, str]], handlelength: float = 1) -> None:
    options = {"ncols": len(entries), "borderaxespad": 0, "handlelength": handlelength, "frameon": False}
    legend(axes, entries, "lower left", bbox_to_anchor=(0, 1), **options)


def ink_on(shade: float) -> str:
    """The colour of text on a cell whose shade is from 0 to 1."""
    return "white" if shade > 0.65 else INK


def notice(title: str, message: str) -> Plot:
    """A figure that says why there is nothing to draw."""
    figure = canvas(title)
    figure.text(0.5, 0.5, message, ha="center", va="center", **lettering(11, MUTED))
    return figure
