import numpy as np
import pytest
from helpers import blemishes, lines, pixels
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

import prmlfig


def test_the_caption_is_replaced_or_removed():
    for caption, texts in {"Mine": ["Mine"], "": []}.items():
        figure = prmlfig.laplace("proportion", caption=caption, title="").figure("approximation")
        assert [text.get_text() for text in figure.texts] == texts


def test_type_lines_and_colours_are_as_given():
    style = {"font_size": 9, "line_width": 3, "colors": {"p": "black", "q": "Crimson"}}
    figure = prmlfig.laplace("proportion", style=style).figure("approximation")
    (p,), (q,) = lines(figure, "p"), lines(figure, "q")
    assert (to_hex(p.get_color()), to_hex(q.get_color()), p.get_linewidth()) == ("#000000", "#dc143c", 3)
    assert figure.axes[0].xaxis.label.get_fontsize() == pytest.approx(9, rel=0.06)
    with pytest.raises(prmlfig.InputError, match=r"style\.colors\.q.*crimsen"):
        prmlfig.laplace("proportion", style={"colors": {"q": "crimsen"}})


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_figures_stay_within_the_subfigures_that_they_are_drawn_into(layout):
    FigureCanvasAgg(figure := Figure((13, 5), layout=layout))
    left, right = figure.subfigures(1, 2)
    prmlfig.laplace("bioassay").figure("approximation", into=left)
    prmlfig.kernel(basis="gaussian").figure("gram", into=right)
    figure.canvas.draw()
    assert blemishes(figure) == []
    for part in (left, right):
        box = part.axes[0].get_tightbbox()
        assert part.bbox.x0 - 1 <= box.x0 < box.x1 <= part.bbox.x1 + 1 and box.height > 200
    with pytest.raises(prmlfig.InputError, match="empty"):
        prmlfig.kernel().figure("gram", into=left)


def test_japanese_that_is_added_later_has_a_font():
    figure = prmlfig.laplace("proportion").figure("density")
    before = pixels(figure).copy()
    figure.axes[0].text(0.2, 1, "事後分布 $p$")
    assert not np.array_equal(before, pixels(figure))  # a missing glyph would warn, which fails the test


def test_the_language_flag_and_builds_overrides(cli, tmp_path):
    (tmp_path / "a.yaml").write_text("kind: kernel\nbasis: gaussian\nfigures: [kernel]\nstyle: {dpi: 30}")
    pictures = []
    for flags, built in [
        ([], 1),
        (["--style", "dark"], 1),
        (["--style", "dark"], 0),
        (["--language", "ja"], 1),
    ]:
        assert f"{built} built" in cli("build", "a.yaml", *flags).stdout
        pictures.append((tmp_path / "figures/a/kernel.png").read_bytes())
    assert len(set(pictures)) == 3
    cli("kernel", "--config", "a.yaml", "--language", "ja", "--out", "b")
    assert (tmp_path / "b/kernel.png").read_bytes() == pictures[-1]


def test_type_that_leaves_no_room_is_refused():
    with pytest.raises(prmlfig.InputError, match="no room"):
        prmlfig.laplace("proportion", style={"font_size": 72}).figure("comparison")
