"""A kernel's eigenvalues and eigenfunctions."""

import numpy as np
from matplotlib.axes import Axes

from prmlfig.kernels.figure_numbers import FigureNumbers
from prmlfig.kernels.plots.common import frame_curves, heading, invalid, paired
from prmlfig.kernels.result import KernelResult
from prmlfig.plotting.page import Page, handle
from prmlfig.plotting.scales import log_axis

EIGENVALUES, EIGENFUNCTIONS = 30, 4


def spectrum(result: KernelResult, page: Page) -> None:
    pairs, most = paired(page, len(result.numbers)), 0
    styles = [
        {"color": colour, "linewidth": (2.2 - 0.35 * index) * page.stroke}
        for index, colour in enumerate(page.theme.palette(EIGENFUNCTIONS))
    ]
    for (above, below), entry in zip(pairs, result.numbers):
        x, _, functions = entry.spectrum
        _draw_eigenvalues(page, above, entry)
        leading = functions[:EIGENFUNCTIONS]
        frame_curves(page, below, entry, "eigenfunctions", np.append(leading, 0))
        for index, (row, style) in enumerate(zip(leading, styles)):
            page.plot(below, f"{entry.name} eigenfunction {index + 1}", x, row, **style)
        most = max(most, len(leading))
    legend = [(handle(style), rf"$\psi_{index + 1}$") for index, style in enumerate(styles[:most])]
    if any((entry.spectrum[1] < 0).any() for entry in result.numbers):
        legend.append(
            (handle({"marker": "v", "linestyle": "none", "color": page.colours.cross}), page.translate("negative"))
        )
    page.finish(page.translate("Eigenvalues and eigenfunctions"), legend, invalid(result, page))


def _draw_eigenvalues(page: Page, ax: Axes, entry: FigureNumbers) -> None:
    """The largest in size, down to rounding error; the most negative is always among them."""
    values = entry.spectrum[1]
    is_indefinite = (values < 0).any()
    values = values[: max(EIGENVALUES, 1 + int(np.argmin(values)) if is_indefinite else 0)]
    ranks = np.arange(1, len(values) + 1)
    page.record(f"{entry.name} eigenvalues", ranks, values)
    for part, marker, colour in ((values > 0, "o", page.colours.p), (values < 0, "v", page.colours.cross)):
        ax.plot(ranks[part], np.abs(values[part]), marker, color=colour, markersize=4.5 * page.unit)
    sizes = np.abs(values) if len(values) else np.ones(1)
    log_axis(ax.yaxis, sizes.min() / 4, sizes.max() * 4)
    ax.set(xlim=(0.3, max(len(values), 2) + 0.7), xlabel="$i$", title=heading(page, entry))
    ax.set_ylabel(r"$|\lambda_i|$" if is_indefinite else r"$\lambda_i$")
    page.counted.append(ax)
