"""Pictures and the HTML page."""

PLOT_FORMATS = (".png", ".svg", ".pdf")  # here, so that asking needs no Matplotlib
