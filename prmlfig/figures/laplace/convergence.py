"""The methods side by side, from one start."""

import numpy as np

from prmlfig.core.journey import rivals
from prmlfig.core.landscape import Landscape
from prmlfig.core.target import inside
from prmlfig.core.window import around_path
from prmlfig.figures.laplace.stage import Stage
from prmlfig.figures.laplace.subject import Subject, dot, handle
from prmlfig.figures.numerals import log_axis
from prmlfig.figures.sheet import Sheet, two_panels

FLOOR = 1e-9  # an error below this is drawn on it
OUTCOMES = {"arrived": "{method}, {steps} steps", "elsewhere": "{method}, ends elsewhere", "failed": "{method}, fails"}


def convergence(subject: Subject) -> Sheet:
    (sheet, paths, errors), fit, say = two_panels(subject.look, (11, 5.6)), subject.fit, subject.look.say
    runs, colours, unit = rivals(fit), sheet.colours, sheet.unit
    window = around_path(
        fit.target, np.concatenate([run.search.trace for run in runs if run.outcome == "arrived"]), fit.window
    )
    if subject.dimensions == 1:
        paths.set(ylim=window[:, 0], xlabel=say("step"), ylabel=subject.labels[0])
        paths.axhline(subject.path[-1, 0], color=colours.rule, linewidth=unit)
    else:
        land = Landscape(fit, window, subject.config.grid)
        stage = Stage(
            sheet, paths, land.axes if subject.dimensions == 2 else list(window.T[:2]), (0, 1), subject.labels
        )
        if subject.dimensions == 2:
            low, high = land.energy_span(15, fit.search.energies)
            levels = low + (high - low) * np.linspace(0.08, 0.97, 12) ** 2
            style = {"color": (colours.faint, 0.45), "linewidth": 0.7 * unit, "zorder": 1}
            stage.line("contour", style).set_data(*np.vstack(stage.contours(land.energy, levels)).T)

    looks = [(colours.ink, "o", "-", 3.0), ("#1b9e77", "s", "-", 3.1), ("#b0569f", "^", (0, (3, 1.5)), 3.2)]
    legend, top, last = [], 20 * max(runs[0].errors[0], 1), 2
    for run, (colour, marker, dashes, layer) in zip(runs, looks):
        method, steps = run.search.method, np.arange(len(run.errors))
        style = {"color": colour, "linestyle": dashes, "linewidth": 1.4 * unit, "zorder": layer}
        style |= {"marker": marker, "markersize": (6 if marker == "o" else 3.8) * unit, "markevery": slice(0, 40)}
        path = np.clip(fit.target.to_x(run.search.trace), -1e150, 1e150)
        if run.outcome == "failed":  # its first steps show how; a thousand would be a scribble
            path = path[: 1 + min(12, int(np.append(inside(path, window), False).argmin()))]
        if subject.dimensions == 1:
            sheet.plot(
                paths,
                f"{method} path",
                steps[: len(path)],
                np.clip(path[:, 0], *window[:, 0] + np.array([-9, 9]) * np.ptp(window)),
                **style,
            )
        else:
            stage.trace([stage.line(f"{method} path", style)], path[:, :2])
            sheet.record(f"{method} path", *path.T[:2])
        shown = 1 + int(np.append(run.errors[:-1] > top, True).argmax()) if run.outcome == "failed" else len(steps)
        sheet.plot(errors, f"{method} error", steps[:shown], np.clip(run.errors[:shown], FLOOR, 1e150), **style)
        last = max(last, shown - 1)
        label = say(OUTCOMES[run.outcome], method=say(method), steps=steps[-1]).replace(" 1 steps", " 1 step")
        legend.append((handle(style | {"markevery": None}), label))
    if subject.dimensions > 1:
        for name, at, style in (
            ("start", 0, dot(sheet, "o", 8, colours.background)),
            ("mode", -1, dot(sheet, "*", 17, colours.q)),
        ):
            stage.trace([stage.line(name, style)], subject.path[at, None, :2])
            legend.append((handle(style), say(name)))

    for ax in [errors, paths][: 2 if subject.dimensions == 1 else 1]:
        sheet.counted.append(ax)
        if last > 40:
            ax.set_xscale("symlog", linthresh=1, linscale=0.3)
            marks = [0, *(10**power for power in range(len(str(last))))]
            ax.set_xticks(marks, map(str, marks))
        ax.set(xlim=(-0.02 * last if last <= 40 else -0.2, last * (1.03 if last <= 40 else 1.2)), xlabel=say("step"))
    log_axis(errors, FLOOR / 3, top)
    errors.set_ylabel(say(r"distance from the mode, in $\sigma$"))
    caption = say(r"Gradient descent uses $\eta$ = {rate}.", rate=f"{fit.optimizer.learning_rate:g}")
    return sheet.finish(say("The methods, from one start"), legend, caption)
