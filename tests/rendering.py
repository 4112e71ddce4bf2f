"""Pictures laid out as if they were saved, for the tests to read."""

from matplotlib.figure import Figure


def rendered(plot, result, **options):
    ax = plot(result, Figure(), **options)
    ax.figure.draw_without_rendering()
    return ax


def legend(ax):
    return [it.get_text() for it in ax.get_legend().get_texts()]
