import json
from pathlib import Path

import numpy as np
import pytest

import prmlfig
from prmlfig.errors import InputError

DAYS = np.arange("2023-12-27", "2024-01-06", dtype="M8[D]")
DIGITS = [int(str(day).replace("-", "")) for day in DAYS]
Y = np.sin(np.arange(10) / 2)
FIXED = {"kernel": "rbf(x - x', 3)", "predict": {"noise": 0.1}}


def evidences(result):
    return [run["predictive"][0]["log_evidence"] for run in result.get("series") or [result]]


def saved(run, folder):
    run.save(folder)
    return json.loads((folder / "result.json").read_text("utf-8"))


def replayed(path, folder):
    return saved(prmlfig.kernel(path), folder)


def test_eight_digit_dates_count_days(tmp_path):
    plain = saved(prmlfig.kernel(data={"d": DAYS.astype(int), "y": Y}, figures="none", **FIXED), tmp_path / "plain")
    run = prmlfig.kernel(data={"d": DIGITS, "y": Y}, range=[20240101, 20240201], figures="none", **FIXED)
    result = saved(run, tmp_path)
    assert "were read as dates" in str(run)
    assert result["config"]["range"] == [19723, 19754]
    assert evidences(result) == evidences(plain) == evidences(replayed(tmp_path / "result.json", tmp_path / "again"))
    assert "dates" not in str(prmlfig.kernel(data={"d": [*DIGITS[1:], 20240132], "y": Y}, **FIXED))


@pytest.mark.parametrize("column", [DAYS, DIGITS])
def test_new_inputs_may_be_dates(column):
    run = prmlfig.kernel(data={"d": column, "y": Y}, **FIXED)
    expected = run.predict([19723])["mean"]
    assert expected == pytest.approx(Y[5], abs=0.05)
    for given in (["2024-01-01"], ["2024/1"], [20240101], DAYS[5:6], {"d": ["2024-01-01"]}, {"d": [20240101]}):
        assert run.predict(given)["mean"] == expected


def test_years_and_dates_are_not_mixed():
    with pytest.raises(InputError, match="such as 2020-01-01"):
        prmlfig.kernel(data={"d": DAYS, "y": Y}, range=[2020, 2030], **FIXED)
    with pytest.raises(InputError, match="such as 2030-01-01"):
        prmlfig.kernel(data={"d": DAYS, "y": Y}, **FIXED).predict([2030])
    with pytest.raises(InputError, match="gives dates, but 'year' holds numbers"):
        prmlfig.kernel(data={"year": 2000 + np.arange(10), "y": Y}, **FIXED).predict(["2030-01-01"])


def test_a_fourier_basis_ignores_the_origin(tmp_path):
    found = [
        saved(
            prmlfig.kernel(
                data={"x": shift + np.arange(10), "y": Y}, basis={"type": "fourier", "n": 7}, figures="none"
            ),
            tmp_path,
        )
        for shift in (0, 100)
    ]
    assert found[0]["config"]["basis"][0]["period"] == pytest.approx(10.8)
    assert evidences(found[0]) == pytest.approx(evidences(found[1]), abs=1e-4)


@pytest.mark.parametrize("path", sorted(Path(__file__).with_name("stored").glob("*.json")), ids=lambda path: path.stem)
def test_results_of_0_2_0_replay_their_models(path, tmp_path):
    expected = pytest.approx(evidences(json.loads(path.read_text("utf-8"))), abs=2e-3)
    assert evidences(replayed(path, tmp_path)) == expected
    config = json.loads((tmp_path / "result.json").read_text("utf-8"))["config"]
    assert (config["defaults"], config["dates"], config["predict"]["mean"]) == ("0.2.0", "none", "0")
