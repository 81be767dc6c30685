"""How a basis's fit varies from one data set to the next, and how far it misses on average."""

import numpy as np

from prmlfig.kernels.plots.common import DASHES, bases, heading, label_input, output_label
from prmlfig.kernels.plots.regularisation import guide, held_note
from prmlfig.kernels.result import KernelResult
from prmlfig.plotting.marks import Style, dot, p_line, q_line, truth_line
from prmlfig.plotting.page import Page, handle
from prmlfig.plotting.ticks import short, to_place

ERROR_ROOM = 2  # times the least test error, since a fit with no prior may be far worse
FIT_ROOM = 1.5  # times the height of the truth and the noise, for fits that swing wildly


def ensemble(result: KernelResult, page: Page) -> None:
    """PRML figure 3.5."""
    shown, translate = bases(result), page.translate
    rows = [(entry, found) for entry in shown for found in entry.ensembles]
    panels = page.panels((8.4, 2.2 * len(rows) + 1.6), len(rows), 2)
    count = result.config.samples.count
    thin = p_line(page) | {"linewidth": 0.7 * page.stroke, "alpha": float(np.clip(2.5 / count**0.5, 0.15, 0.9))}
    average = q_line(page) | {"color": page.colours.p, "zorder": 4}
    span = result.config.limits.get("predictive") or _span(result)
    for left, right, (entry, found) in zip(panels[::2], panels[1::2], rows):
        setting = short(float(f"{found.log_lambda:.3g}"))
        name = f"{entry.name} at ln lambda {found.log_lambda:g}"
        for number, fit in enumerate(found.fits, 1):
            page.plot(left, f"{name} fit {number}", found.x, fit, **thin)
        page.plot(right, f"{name} truth", found.x, found.truth, **truth_line(page))
        page.plot(right, f"{name} average", found.x, found.average, **average)
        for ax in (left, right):
            ax.set(xlim=found.x[[0, -1]], ylim=span, title=rf"$\ln\lambda$ = {setting}")
            label_input(page, result.model, ax.xaxis, 0)
        left.set_ylabel(result.config.labels.get("predictive", output_label(result.model)))
        if len(shown) > 1:
            left.set_title(heading(page, entry, varied="alpha"))
    for ax in panels:
        ax.label_outer()
    legend = [
        (handle(thin), translate("fits to {count} data sets", count=count)),
        (handle(average), translate("the average over all")),
        (handle(truth_line(page)), translate("true curve")),
    ]
    caption = [heading(page, shown[0], varied="alpha") + "."] if len(shown) == 1 else []
    caption += [_experiment_note(result, page), *held_note(page, shown)]
    page.finish(translate("Variance on the left, bias on the right"), legend, " ".join(caption))


def _span(result: KernelResult) -> tuple[float, float]:
    every = [found for entry in bases(result) for found in entry.ensembles]
    noise = max(found.noise for found in every)
    steady = np.concatenate([every[0].truth, *(np.quantile(found.average, [0.1, 0.9]) for found in every)])
    room = FIT_ROOM * (np.ptp(steady) / 2 + noise)
    heights = np.concatenate([every[0].truth, *(np.append(found.fits, found.average) for found in every)])
    low, high = np.clip([heights.min(), heights.max()], steady.min() - room, steady.max() + room)
    pad = 0.05 * (high - low) or 1
    return float(low - pad), float(high + pad)


def tradeoff(result: KernelResult, page: Page) -> None:
    """PRML figure 3.6."""
    shown = [(entry, entry.tradeoff) for entry in bases(result) if entry.tradeoff]
    panels = page.flowing(len(shown), (4.6, 3.6))
    star, translate = dot(page, "*", 16, page.colours.q), page.translate
    styles: dict[str, Style] = {
        "bias²": p_line(page) | {"linestyle": DASHES[3]},
        "variance": q_line(page),
        "bias² + variance": {"color": page.colours.ink, "linewidth": 2.2 * page.stroke},
        "test error": {"color": page.colours.faint, "linestyle": DASHES[2]},
    }
    top = ERROR_ROOM * max(errors.total.min() + errors.noise_variance for _, errors in shown)
    places = []
    for ax, (entry, errors) in zip(panels, shown):
        x, heights = errors.log_lambdas, (errors.squared_bias, errors.variance, errors.total)
        for (name, style), values in zip(styles.items(), (*heights, errors.total + errors.noise_variance)):
            page.plot(ax, f"{entry.name} {name.replace('²', '^2')}", x, values, **style)
        ax.set(xlim=x[[0, -1]], ylim=(0, top), xlabel=r"$\ln\lambda$", ylabel=translate("mean squared error"))
        ax.set_title(heading(page, entry, varied="alpha"))
        if errors.least is None:
            places.append(translate("none in this range"))
        else:
            ax.axvline(x[errors.least], **guide(page))
            ax.plot(x[errors.least], errors.total[errors.least], gid="best", **star)
            places.append(rf"$\ln\lambda$ = {to_place(x[errors.least], -1)}")
    legend = [(handle(style), translate(name)) for name, style in styles.items()]
    if any(errors.least is not None for _, errors in shown):
        legend.append((handle(star), translate("least error")))
    caption = [translate("The least error: {places}.", places="; ".join(places)), _experiment_note(result, page)]
    caption += held_note(page, bases(result))
    page.finish(translate(r"$\lambda$ trades variance for bias"), legend, " ".join(caption))


def _experiment_note(result: KernelResult, page: Page) -> str:
    assert result.model.dataset
    rows = len(result.model.dataset.observations)
    return page.translate("Each data set is the truth plus fresh noise at the same inputs, $N={rows}$.", rows=rows)
