"""A run of the rule against time, beside what the convergence theorem promises."""

import numpy as np
from matplotlib.axes import Axes

from rosenblatt.core.errors import InputError
from rosenblatt.core.wording import counted
from rosenblatt.report.markup import figure
from rosenblatt.report.plots import style
from rosenblatt.report.plots.style import GENEROUS, INK
from rosenblatt.report.study import Study


def plot_distance(study: Study, ax: Axes | None = None) -> Axes:
    """The squared distance to the generously feasible target after each mistake."""
    if (audit := study.audit) is None:
        raise InputError("There is no target to measure from: no separating weights were found.")
    axes: Axes = style.axes(ax)
    numbers = np.append(0, study.trace.numbers)
    # The mistakes that a thinned trace skipped are each worth the shortest input, at least.
    promised = audit.promised + (np.diff(numbers) - 1) * study.space.squared_lengths.min()
    ceiling = audit.start_distance - np.append(0, promised.cumsum())
    distances = np.append(audit.start_distance, audit.distances)
    axes.plot(numbers, distances, ".-" if len(numbers) < 60 else "-", color=INK, label="measured")
    axes.plot(numbers, ceiling, "--", color=GENEROUS, label="the most that the theorem allows")
    axes.set(xlabel="mistakes", ylabel="squared distance to the target")
    axes.set_title("Every mistake brings the weights closer")
    axes.locator_params("x", integer=True, nbins=6)
    axes.legend(frameon=False)
    return axes


def plot_mistakes(study: Study, ax: Axes | None = None) -> Axes:
    """The count of mistakes against passes, with its bound if the rows are separable."""
    axes: Axes = style.axes(ax)
    trace, audit = study.trace, study.audit
    passes = [0, *trace.visits / len(study.space), trace.passes]
    steps = "default" if trace.thinned else "steps-post"
    axes.plot(passes, [0, *trace.numbers, trace.mistakes], drawstyle=steps, color=INK, label="made")
    title = counted(trace.mistakes, "mistake") + ("" if trace.converged else " so far")
    if audit:
        title += f"; the bound is {figure(np.floor(audit.bound))}"
        if audit.bound < 20 * trace.mistakes:  # a higher line would flatten the curve
            axes.axhline(audit.bound, linestyle="--", color=GENEROUS, label="bound")
            axes.legend(frameon=False, loc="center right")
    axes.set(xlabel="passes", ylabel="mistakes", title=title)
    axes.locator_params(integer=True, nbins=6)
    return axes
