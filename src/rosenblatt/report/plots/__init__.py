"""Matplotlib pictures. Each function draws on `ax`, or on a new figure, and returns the axes."""

from rosenblatt.core.errors import needs_extra

with needs_extra("plot"):
    from rosenblatt.report.plots.curves import plot_distance, plot_mistakes
    from rosenblatt.report.plots.data_space import plot_data_space
    from rosenblatt.report.plots.networks import plot_boundary, plot_hidden
    from rosenblatt.report.plots.weight_space import plot_weight_space
    from rosenblatt.report.plots.weights import plot_weight_image, plot_weights

__all__ = [
    "plot_boundary",
    "plot_data_space",
    "plot_distance",
    "plot_hidden",
    "plot_mistakes",
    "plot_weight_image",
    "plot_weight_space",
    "plot_weights",
]
