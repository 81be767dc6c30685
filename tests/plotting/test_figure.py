import re
from xml.etree import ElementTree

import prmlfig


def test_a_tight_box_holds_the_title():
    figure = prmlfig.laplace(density="exp(-z^2)", title="A title").figure("density")
    (title,) = (text for text in figure.texts if text.get_text() == "A title")
    assert figure.get_tightbbox().y1 * figure.dpi >= title.get_window_extent().y1 - 0.01


def test_two_svgs_share_no_id_and_refer_only_to_their_own():
    files = prmlfig.laplace(density="exp(-z^2)", figures=["density", "energy"], formats=["svg"]).files()
    svgs = [files["density.svg"], files["energy.svg"]]
    ids = [{part.get("id") for part in ElementTree.fromstring(svg).iter()} - {None} for svg in svgs]
    assert not ids[0] & ids[1]
    for own, svg in zip(ids, svgs):
        assert set() < set(re.findall(r'(?:url\(|href=")#([^")]+)', svg.decode())) <= own
