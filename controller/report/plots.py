"""Learning curves, drawn one way for comparisons, the papers and the report."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from controller.experiments.statistics import Curve, by_episode
from controller.figures import Figures
from controller.run_statistics import BLOCK_STEPS
from controller.runs.run import Run
from firmware_protocol.errors import printable
from firmware_protocol.task import TaskKind

# Okabe and Ito's, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
_DASHES = ("-", "--", "-.")
MOST_CURVES = len(COLOURS) * len(_DASHES)

_INK, _FAINT = "#3b4252", "#e5e8ee"
_PANEL_INCHES = (6.0, 3.6)
_LONGEST_LABEL = 60
_LOG_FROM = 10  # A narrower range reads better on a linear scale.
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A dollar sign in a label is only a dollar sign.
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "tolman",
    "font.size": 9.5,
    "text.color": _INK,
    "axes.labelcolor": _INK,
    "axes.edgecolor": _FAINT,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10.5,
    "axes.titleweight": "bold",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": _FAINT,
    "xtick.color": _FAINT,
    "ytick.color": _FAINT,
    "xtick.labelcolor": _INK,
    "ytick.labelcolor": _INK,
    "legend.frameon": False,
}


class Panel(NamedTuple):
    title: str
    x_label: str
    y_label: str
    curves: Sequence[Curve]
    optimum: float | None = None
    log: bool = False


def learning_panels(groups: Mapping[str, Sequence[Run]]) -> list[Panel]:
    """The curves that suit the kind of task, for each labelled group of runs."""
    optima = {runs[0].optimum for runs in groups.values()}
    kinds = {runs[0].kind for runs in groups.values()}
    spread = ": median and quartiles" if any(len(runs) > 1 for runs in groups.values()) else ""

    def curves(series: Callable[[Figures], Sequence[float]]) -> list[Curve]:
        return [
            by_episode(label, [series(run.figures) for run in runs])
            for label, runs in groups.items()
        ]

    panels = []
    if TaskKind.GOAL in kinds or any(
        run.figures.failures for runs in groups.values() for run in runs
    ):
        title = "Steps before failing" if kinds == {TaskKind.AVOID} else "Episode length"
        optimum = next(iter(optima)) if len(optima) == 1 else None
        lengths = curves(Figures.curve_lengths)
        panels.append(Panel(f"{title}{spread}", "Episode", "Steps", lengths, optimum, log=True))
    if kinds != {TaskKind.GOAL}:
        rates = [each._replace(x=each.x * BLOCK_STEPS) for each in curves(Figures.block_rates)]
        panels.append(
            Panel(f"Reward a step{spread}", "Step", f"Mean of {BLOCK_STEPS} steps", rates)
        )
    if None in optima and kinds != {TaskKind.AVOID}:
        returns = curves(Figures.finished_returns)
        panels.append(Panel(f"Return{spread}", "Episode", "Reward in the episode", returns))
    return [panel for panel in panels if any(len(each.x) for each in panel.curves)] or panels[:1]


def draw(panels: Sequence[Panel], file_format: str) -> bytes:
    """The panels side by side, as the content of a PNG, SVG or PDF file."""
    width, height = _PANEL_INCHES
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((width * len(panels), height), layout="constrained")
        for axes, panel in zip(
            figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True
        ):
            _draw_panel(axes, panel)
        content = io.BytesIO()
        figure.savefig(content, format=file_format, dpi=120)
    return content.getvalue()


def _draw_panel(axes: Axes, panel: Panel) -> None:
    axes.set(title=panel.title, xlabel=panel.x_label, ylabel=panel.y_label)
    labels = []
    for number, curve in enumerate(panel.curves[:MOST_CURVES]):
        turn, shade = divmod(number, len(COLOURS))
        marker = "o" if len(curve.x) == 1 else ""
        axes.plot(curve.x, curve.y, _DASHES[turn], color=COLOURS[shade], lw=1.6, marker=marker)
        if curve.band is not None:
            axes.fill_between(curve.x, *curve.band, color=COLOURS[shade], alpha=0.16, lw=0)
        labels.append(printable(curve.label[:_LONGEST_LABEL]))
    if panel.optimum is not None:
        axes.axhline(panel.optimum, color=_INK, lw=1, ls=":")
        labels.append(f"optimum, {round(panel.optimum, 1):g}")
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    heights = [*(y for curve in panel.curves for y in curve.y), *filter(None, [panel.optimum])]
    if panel.log and heights and max(heights) > _LOG_FROM * min(heights):
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
        axes.yaxis.set_minor_formatter(NullFormatter())
    if len(labels) > 1:
        axes.legend(axes.lines, labels, fontsize=9 if len(labels) <= len(COLOURS) else 6)
