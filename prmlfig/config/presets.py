"""The styles."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Preset:
    family: str = "DejaVu Sans"
    math: str = "dejavusans"
    font: float = 11.5  # points, at a figure's own size
    largest_font: float = 72
    title: float = 1.25  # of the font
    dpi: int = 100
    width: float | None = None  # inches; the height follows
    size: tuple[float, float] | None = None
    is_boxed: bool = False  # a frame on all four sides, with the ticks inside
    background: str = "#ffffff"
    ink: str = "#22262b"
    faint: str = "#69717a"
    rule: str = "#dde1e6"
    p: str = "#1f66ad"
    p_fill: str = "#d3e4f5"
    q: str = "#e36a0c"
    cross: str = "#d62728"
    truth: str = "#2ba02b"  # the curve that made the data
    classes: tuple[str, str] = ("#7b3fa0", "#12866b")  # of data in two classes: neither p's colour nor q's
    others: tuple[str, ...] = ("#14946b", "#c2429b", "#6b4fc4", "#7a4a1e", "#9a9400")  # the other approximations
    cmap: str = "viridis"
    curves: tuple[float, float] = (0.0, 0.88)  # the part of the colour map whose lines show on the background


PRESETS = {
    "screen": Preset(),
    "paper": Preset(
        "STIXGeneral", "cm", font=13, largest_font=7.5, title=1.12, dpi=300, width=3.5,
        ink="#000000", faint="#444444", p="#123f73", q="#e8821e",
        truth="#4fb84f", cmap="cividis", curves=(0.0, 0.8),
    ),
    "slides": Preset(font=17, dpi=150, size=(12.8, 7.2)),
    "dark": Preset(
        background="#15181d", ink="#e8eaed", faint="#a3abb5", rule="#343a43", p="#6cb4f5", p_fill="#1f3a56",
        q="#ffa04d", cross="#ff6b6b", others=("#4fd1a5", "#f58ad0", "#b7a2ff", "#e0c9a6", "#e3dc4a"),
        classes=("#c69bf0", "#4fd1a5"), truth="#62d662",
        curves=(0.3, 1.0),
    ),
    "book": Preset(
        "STIXGeneral", "cm", font=14, is_boxed=True, ink="#000000", faint="#444444", p="#1414c8", p_fill="#ffe14d",
        q="#e01010", cross="#e01010", truth="#10c010", cmap="plasma", curves=(0.0, 0.85),
    ),
}  # fmt: skip
