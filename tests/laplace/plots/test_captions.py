"""What a figure says in words and digits, against the result."""

from functools import cache

import pytest
from helpers import words

import prmlfig


@cache
def skewed_in_y():
    return prmlfig.laplace(log_density="-x^2 + 2*y - exp(y)", style={"dpi": 20})


@pytest.mark.parametrize("name", ["comparison", "pairs"])
def test_the_title_blames_the_skewed_variable_and_each_score_is_beside_its_name(name):
    result, text = skewed_in_y().result, words(skewed_in_y().figure(name))
    check = result["check"]
    assert f"The Laplace approximation is {check['grade']}; marginals: $y$ off, the rest fine" in text
    for label, value in (
        ("ln $Z$ by Laplace", result["log_z_laplace"]),
        ("true ln $Z$", check["log_z"]),
        (r"KL($p\,\Vert\,q$)", check["kl"]),
        ("total variation", check["total_variation"]),
    ):
        assert f"{label} = {value:.3f}" in text


def test_among_several_the_title_names_the_nearest_and_the_legend_gives_each_distance():
    run = prmlfig.laplace(log_density="2*x - exp(x)", approximations=["skew", "moments"], style={"dpi": 20})
    found, text = run.result["approximations"], words(run.figure("comparison"))
    best = min(found, key=lambda name: found[name]["total_variation"])
    assert f"The best approximation is {best}: {found[best]['grade']}" in text
    for name, scores in found.items():
        assert f"{name} ({scores['total_variation']:.3f})" in text.lower()
