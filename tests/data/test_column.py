"""A cell keeps its text until a formula uses it, wherever it comes from."""

import csv
import json

import numpy as np
import pytest

import prmlfig
from prmlfig.config.schema import LaplaceConfig
from prmlfig.data.columns import load_data
from prmlfig.errors import InputError


def table_of(data, **settings):
    return load_data(LaplaceConfig(density="1", data=data, **settings), ["g", "y"], {}).table


def fit(data, formula="-sum((y - a[g])^2)", **settings):
    return prmlfig.laplace(log_density=formula, data=data, figures="none", **settings)


def saved(tmp_path, data):
    with (path := tmp_path / "a.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([list(data), *zip(*data.values())])
    return str(path)


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["0.5-1.0", "1.0-1.5"], ["0.5-1.0", "1.0-1.5"]),
        (["2/4", "1/2", "pi"], ["2/4", "1/2", "pi"]),
        (["2024-02", "2024-01"], ["2024-02", "2024-01"]),
        (["90071992547409931", "90071992547409932"], ["90071992547409931", "90071992547409932"]),
        (["1234567890123456", "1234567890123457"], ["1234567890123456", "1234567890123457"]),
        (["01", "1", "1.0"], ["01", "1", "1"]),
        (["1.10", "1.1", "1.20"], ["1.10", "1.1", "1.2"]),
        (["1e3", "1000", "1.0e+03"], ["1e3", "1000", "1000"]),
        (["1e999", "2e999", "inf"], ["1e999", "2e999", "inf"]),
        (["TRUE", "false", "True"], ["1", "0", "1"]),
        (["TRUE", "1", "1.0", "other"], ["TRUE", "1", "1.0", "other"]),
        (["1,2", "1,2,3"], ["1,2", "1,2,3"]),
        (["1_0", "10"], ["1_0", "10"]),
        (["None", " Ａ ", "A"], ["None", "A", "A"]),
    ],
)
@pytest.mark.parametrize("source", ["file", "list", "array"])
def test_levels_are_the_same_from_every_source_and_when_stored(tmp_path, cells, levels, source):
    data = {"g": np.array(cells) if source == "array" else cells, "y": [0.5] * len(cells)}
    table = table_of(saved(tmp_path, data) if source == "file" else data)
    assert table.text("g").tolist() == levels
    again = table_of(json.loads(json.dumps(table.stored())))
    assert (again.text("g").tolist(), again.levels("g")[0]) == (levels, table.levels("g")[0])


def test_numbers_ascend_and_words_come_as_they_first_appear():
    assert table_of({"g": ["10", "09", "2.5"]}).levels("g")[0] == ["2.5", "09", "10"]
    assert table_of({"g": ["b", "a", "c", "b"], "y": [0, 1, 1, 1]}, where="y > 0").levels("g")[0] == ["a", "c", "b"]


def test_a_run_replays_its_levels(tmp_path):
    run = fit({"g": ["0.5-1.0", "1.0-1.5", "0.5-1.0"], "y": [1, "2*pi", 3]})
    assert (run.variables, run.mode) == (["a[0.5-1.0]", "a[1.0-1.5]"], pytest.approx([2, 2 * np.pi]))
    assert prmlfig.laplace(run.save(tmp_path)[-1]).result == run.result


def test_cells_as_release_0_2_stored_them():
    table = table_of({"g": [1.0, "control", "NA", 2.5], "y": ["TRUE", "FALSE", "", "TRUE"]}, missing="drop")
    assert (table.levels("g")[0], table.levels("y")[0]) == (["1", "control", "2.5"], ["0", "1"])


@pytest.mark.parametrize(("cells", "text"), [(["TRUE", "FALSE"], "TRUE"), (["1.50", "2"], "1.50"), (["07", "8"], "7")])
def test_a_formula_finds_a_level_by_another_spelling_of_its_number(cells, text):
    run = fit({"g": cells, "y": [3, 5]}, f'-sum((y - a[g])^2) - (b - a["{text}"])^2 - sum((g == "{text}")*(y - c)^2)')
    mode = dict(zip(run.variables, run.mode))
    assert (mode["b"], mode["c"]) == pytest.approx((3, 3))


def test_a_long_identifier_is_compared_as_text():
    data = {"g": [2**60 + 1, 2**60 + 2], "y": [1, 2]}
    assert table_of(data, where=f'g == "{2**60 + 2}"').numbers("y").tolist() == [2]
    with pytest.raises(InputError, match="put it in quotes"):
        table_of(data, where=f"g == {2**60 + 2}")


def test_only_inline_lists_are_worked_out(tmp_path):
    data = {"y": ["pi/2", "1/4", "sqrt(4)", "-1e-1*2", 3]}
    assert table_of(data).numbers("y") == pytest.approx([np.pi / 2, 0.25, 2, -0.2, 3])
    for other in (saved(tmp_path, data), {"y": np.array(data["y"])}):
        with pytest.raises(InputError, match="'pi/2' is not a number"):
            table_of(other).numbers("y")


@pytest.mark.parametrize("cell", ["0.5-1.0", "18 - 25", "2024/1/31", "1/0"])
def test_ranges_and_dates_are_not_worked_out(cell):
    with pytest.raises(InputError, match=r"row 2, column 'y': .* is not a number"):
        table_of({"y": [1, cell]}).numbers("y")


def test_a_settled_thousands_mark_is_stored_as_settled(tmp_path):
    (path := tmp_path / "a.csv").write_text("g;y\n0,5;1.200\n1,5;none\n")
    assert table_of(table_of(str(path)).stored(), rows=1).numbers("y").tolist() == [1200]


def test_na_is_a_level_only_if_that_is_said():
    data = {"g": ["EU", "NA"], "y": [1, 2]}
    with pytest.raises(InputError, match=r"row 2.*`missing: drop`.*`missing: keep`"):
        table_of(data)
    assert table_of(data, missing="keep").levels("g")[0] == ["EU", "NA"]
    assert table_of(data, missing="drop").levels("g")[0] == ["EU"]
    with pytest.raises(InputError, match="row 2, column 'g': the cell is empty"):
        table_of({"g": ["NA", None]}, missing="keep")


@pytest.mark.parametrize("name", ["b_dist", "bdist", "dist_b", "bDist", "b_height"])
def test_a_name_made_from_a_columns_is_no_misspelling(name):
    run = fit({"dist": [0], "dad_height": [0], "x": [2], "y": [6]}, f"-sum((y - {name}*x)^2)")
    assert (run.variables, run.mode) == ([name], pytest.approx([3]))


@pytest.mark.parametrize("name", ["dsit", "dists", "ddist", "dad_heigth"])
def test_a_misspelt_column_is_refused(name):
    with pytest.raises(InputError, match="did you mean"):
        fit({"dist": [0], "dad_height": [0], "y": [6]}, f"-sum((y - b*{name})^2)")


def test_a_series_over_arrays_is_stored():
    vary = {"key": "data", "values": [{"y": np.array([1, 2])}, {"y": np.array([3])}], "labels": ["a", "b"]}
    run = prmlfig.laplace(log_density="-sum((y - m)^2)", vary=vary, figures="none")
    assert run.result["config"]["vary"]["values"] == [{"y": [1, 2]}, {"y": [3]}]
