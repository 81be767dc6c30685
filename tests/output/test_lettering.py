import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from prmlfig.output import lettering


def test_quick_lettering_puts_ink_where_matplotlib_does():
    def inked(draw):
        figure = Figure((3, 0.6), dpi=100)
        text, canvas = figure.text(0.5, 0.3, "step 11 of 160", ha="center", fontsize=20), FigureCanvasAgg(figure)
        draw(text, canvas.get_renderer())
        return np.asarray(canvas.buffer_rgba())[..., 3].sum(axis=0).cumsum()

    ours, theirs = inked(lettering.draw), inked(Text.draw)
    shares = np.linspace(0.02, 0.98, 25)
    assert (
        np.median(np.abs(np.searchsorted(ours, shares * ours[-1]) - np.searchsorted(theirs, shares * theirs[-1]))) < 3
    )
