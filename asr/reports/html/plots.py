"""A sweep's figures against beam width, with a line for each alpha."""

import io
from base64 import b64encode
from itertools import cycle
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from asr.diagnosis.trials import Tuning

_STYLE: dict[Any, Any] = {
    "axes.edgecolor": "#9aa3af",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "grid.color": "#eceef1",
    "legend.frameon": False,
    "svg.hashsalt": "asr",  # or the ids in the file are random
}


def plots(tuning: Tuning) -> dict[str, str]:
    """SVG in base64, by title."""
    metric = tuning.evaluation.metric
    titles = {
        metric: metric.upper(),
        "search_faults": "Search faults",
        "length_ratio": "Output length, in words per reference word",
        "seconds": "Search time, in seconds",
    }
    with rc_context(_STYLE):
        return {title: _plot(tuning, name) for name, title in titles.items()}


def _plot(tuning: Tuning, name: str) -> str:
    figure = Figure(figsize=(5.6, 2.9), layout="constrained")
    axes = figure.subplots()
    alphas = sorted({trial.alpha for trial in tuning.trials})
    # Lines often coincide, so each has a marker and dashes of its own.
    for alpha, marker, dashes in zip(alphas, cycle("os^Dv"), cycle(["-", "--", ":", "-."])):
        trials = [trial for trial in tuning.trials if trial.alpha == alpha]
        points = [each.beam_size for each in trials], [getattr(each, name) for each in trials]
        axes.plot(*points, marker=marker, ls=dashes, fillstyle="none", label=f"alpha {alpha:g}")
    chosen = [tuning.recommended.beam_size], [getattr(tuning.recommended, name)]
    axes.plot(*chosen, "ko", markersize=15, fillstyle="none", label="recommended")
    widths = sorted({trial.beam_size for trial in tuning.trials})
    axes.set(xscale="log", xlabel="Beam width")
    axes.set_xticks(widths, list(map(str, widths)))
    axes.minorticks_off()
    axes.margins(0.06, 0.12)
    if name == tuning.evaluation.metric:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    elif name == "search_faults":
        axes.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.legend(loc="outside right upper", markerscale=0.8, fontsize=9)
    file = io.BytesIO()
    figure.savefig(file, format="svg", metadata={"Date": None})
    return b64encode(file.getvalue()).decode()
