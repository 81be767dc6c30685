"""The two factorized Gaussians, one for each direction of the KL divergence (PRML figure 10.2)."""

import numpy as np

from prmlfig.laplace.plots.captions import domain_caption
from prmlfig.laplace.plots.common import draw_shares, labels, p_name
from prmlfig.laplace.result import LaplaceResult
from prmlfig.plotting.marks import p_line, q_line
from prmlfig.plotting.page import Page, handle
from prmlfig.plotting.views.contour import Box, ContourView

HEADINGS = [r"least KL($q\,\Vert\,p$)", r"least KL($p\,\Vert\,q$)"]


def factorized(result: LaplaceResult, page: Page) -> None:
    grid, regions = result.numbers.grid, result.numbers.regions_of_factorized
    mesh = np.meshgrid(*grid.axes, indexing="ij")
    panels = page.panels((5.5, 10), 2, 1) if page.theme.is_narrow else page.panels((10, 5.9), 1, 2)
    for ax, heading, fitted in zip(panels, HEADINGS, regions[1:]):
        ContourView(page, ax, Box(grid.axes, labels(result), grid.scales))
        for name, contours in (("p", regions[0]), ("laplace", fitted)):  # the second has the usual look of q
            if contours:
                draw_shares(page, ax, name, mesh, *contours)
        ax.set_box_aspect(1)
        ax.set_title(page.translate(heading) + ("" if fitted else f": {page.translate('no approximation')}"))
    legend = [(handle(p_line(page)), p_name(result, page)), (handle(q_line(page)), "$q$")]
    domain = domain_caption(result, page, grid.is_windowed, grid.share_outside, with_others=False)
    caption = f"{page.translate('The contours enclose 50, 80 and 95%.')} {domain}"
    page.finish(page.translate("Two ways to fit a factorized Gaussian"), legend, caption)
