import pytest

from prmlfig.formula.latex import to_latex
from prmlfig.formula.parse import parse


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("x/(2*y)", r"x/(2\,y)"),
        ("1/4*sin(x0)", r"\frac{1}{4}\,\sin\,x_{0}"),
        ("sin(x)/x", r"\sin({x})/x"),
        ("(x - y)^2", "{(x-y)}^{2}"),
        ("-(x + y)", "-(x+y)"),
        ("x - (y - 1)", "x-(y-1)"),
        ("2e-7*(beta_age + 1)", r"2\times10^{-7}\,({\beta}_{\mathrm{age}}+1)"),
        ("x/y*z", r"x/y\cdot z"),
        ("sqrt(abs(x))", r"\sqrt{|x|}"),
    ],
)
def test_typesetting_keeps_the_meaning(text, latex):
    assert to_latex(parse(text).tree) == latex
