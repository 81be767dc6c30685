import numpy as np
import pytest

import prmlfig
from prmlfig.config.schema import LaplaceConfig
from prmlfig.data.columns import load_data
from prmlfig.errors import InputError

CLEAN = "dose,y,メモ\n-0.86,0,対照\n0.5,3,高い\n1200,5,\n"


def read(tmp_path, content, names=("dose", "y", "slope"), **settings):
    path = tmp_path / "trial.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    table = load_data(LaplaceConfig(density="1", data=str(path), **settings), names, {}).table
    return {name: table.numbers(name).tolist() for name in table.columns}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("cp932"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", "\r"),
        "Trial of May, second run\n\n" + CLEAN,
        CLEAN.replace("\n", "\n,,\n\n"),
        CLEAN.replace("dose,y", " Dose , Y"),
        CLEAN.replace("dose,y", "Dose (mg),y（匹）"),
        CLEAN.replace("-0.86", "−０．８６"),
        '"dose";"y"\n"1";-0.86;0\n"2";0.5;3\n"3";1200;5\n',
        '"dose" "y"\n"a" -0.86 0\n"b" 0.5 3\n"c" 1200 5\n',
        '"","dose","y"\n"1",-0.86,0\n"2",0.5,3\n"3",1200,5\n',
        "   dose    y\n  -0.86    0\n  .5E0     3\n  1200     5\n",
        CLEAN.replace("dose", '"Dose\n(mg, total)"'),
        "# dose y\n-8.6e-01 0.0e+00\n5.0e-01 3.0e+00\n1.2e+03 5.0e+00\n",
        "# Trial of May\n# dose y\n-0.86,0\n0.5,3\n1200,5\n# the end\n",
        "#dose,y\n-0.86 0\n0.5 3\n1200 5\n",
        "# dose y\n1 -0.86 0\n2 0.5 3\n3 1200 5\n",
        CLEAN.replace("高い", '"seen on\nMonday, 3, at noon"'),
        CLEAN.replace("1200", '"1,200"').replace("高い", '"two\nlines"'),
    ],
)
def test_tables_as_spreadsheets_save_them(tmp_path, content):
    assert read(tmp_path, content) == {"dose": [-0.86, 0.5, 1200], "y": [0, 3, 5]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace(",3,", ",,"), "row 3, column 'y': the cell is empty"),
        (CLEAN.replace("0.5", "NaN"), "row 3, column 'dose': 'NaN' is not a number"),
        (CLEAN.replace("0.5", "0,5"), "row 3 has 4 cells"),
        (CLEAN + "1199.64,8,合計\n", "summary"),
        (CLEAN + ",8,Total\n", "summary"),
        ('dose,y\n"1,200",1\n', "could be 1200 or 1.2"),
        ("dose;y\n1,5;1\n2.5;1\n", "decimal comma"),
        ("dose,dose\n1,2\n", "both named"),
        (",g,y\n0,a,1\n1,b,2\n2,All,3\n", "'All' looks like a summary"),
        ('y\n1.5\n""\n2.5\n', "row 3, column 'y': the cell is empty; .* `missing: drop`"),
        ('dose,y,note\n1,2,"open\n3,4,b\n5,6,"c"\n', "swallows"),
        ('dose,y,note\n1,2,"\n3,4,"\n', "swallows"),
        ('dose,y,note\n1,2,"two\nlines"\n3,x,\n', "row 3, column 'y'"),
        (b"PK\x03\x04\x00\x9d", "workbook"),
        ("dose,y\n", "no rows"),
        ("a,b\n1,2\n", "no column is named"),
    ],
)
def test_no_row_is_dropped_or_guessed_at(tmp_path, content, message):
    with pytest.raises(InputError, match=message) as error:
        read(tmp_path, content)
    assert "trial.csv" in str(error.value)


def test_a_masked_value_is_not_data():
    with pytest.raises(InputError, match="row 3"):
        prmlfig.laplace(log_density="sum(-(y - m)^2)", data={"y": np.ma.array([1, 2, -999], mask=[0, 0, 1])})


def test_inline_columns_that_differ_only_in_their_unit_are_ambiguous():
    with pytest.raises(InputError, match="both named 'y'"):
        prmlfig.laplace(log_density="sum(-(y - m)^2)", data={"y (g)": [1000], "y (kg)": [1]})


def test_one_column_with_decimal_commas_is_not_row_names(tmp_path):
    assert read(tmp_path, "y\n1,5\n2,5\n3,7\n") == {"y": [1.5, 2.5, 3.7]}


@pytest.mark.parametrize(
    ("name", "encoding"),
    [*((name, "cp1252") for name in ("durée", "Größe", "año", "Höhe")), ("身長", "cp932"), ("量", "cp932")],
)
@pytest.mark.parametrize("rows", [1, 600])
def test_an_encoding_is_found_and_named(tmp_path, name, encoding, rows):
    (path := tmp_path / "a.csv").write_bytes((f"{name},y\n" + "1.5,0\n2.5,0\n" * rows).encode(encoding))
    run = prmlfig.laplace(log_density=f"-sum(({name} - m)^2)", data=path, figures="none")
    assert (run.variables, run.mode) == (["m"], pytest.approx([2]))
    assert f"read as {encoding}" in run.report()


@pytest.mark.parametrize(("level", "encoding"), [("20°C", "cp1252"), ("Zürich", "cp1252"), ("対照", "cp932")])
def test_an_encoding_that_shows_only_far_down_the_file(tmp_path, level, encoding):
    (path := tmp_path / "a.csv").write_bytes(("g,y\n" + f"{'a' * 100},1\n" * 3000 + f"{level},2\n").encode(encoding))
    table = load_data(LaplaceConfig(density="1", data=str(path)), ["g"], {}).table
    assert table.levels("g")[0][1] == level


@pytest.mark.parametrize("content", ["身長,y\n1,2\n".encode("gbk"), b"??,y\n1,2\n"])
def test_a_misread_heading_does_not_become_a_variable(tmp_path, content):
    (path := tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(InputError, match="set `encoding`"):
        prmlfig.laplace(log_density="-sum((身長 - m*y)^2)", data=path)


def test_an_encoding_can_be_given(tmp_path):
    assert read(tmp_path, "身長\n3\n".encode("gbk"), ["身長"], encoding="GBK") == {"身長": [3]}


PEOPLE = "age,sex,y\n30,f,1\n12,m,\n41,m,NA\n25,f,4\n60,f,5\n,f,6\n"


@pytest.mark.parametrize(
    ("settings", "y"),
    [
        ({"missing": "drop"}, [1, 4, 5, 6]),
        ({"missing": "drop", "rows": 2}, [1, 4]),
        ({"where": 'sex == "f"'}, [1, 4, 5, 6]),
        ({"where": "18 <= age < 50", "missing": "drop"}, [1, 4]),
        ({"rows": 1}, [1]),
    ],
)
def test_rows_are_chosen_as_asked(tmp_path, settings, y):
    (path := tmp_path / "a.csv").write_text(PEOPLE)
    run = prmlfig.laplace(log_density="-sum((y - m)^2)", data=path, figures="none", **settings)
    assert run.mode == pytest.approx([np.mean(y)])
    assert f"Used {len(y)} of 6 rows" in run.report()
    assert prmlfig.laplace(run.save(tmp_path)[-1]).result["mode"] == run.result["mode"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"where": "age > 18"}, "row 7, column 'age'"),
        ({"where": 'sex == "F"'}, "never 'F'; it holds: f, m"),
        ({"where": "agee > 1"}, "did you mean 'age'"),
        ({"where": "age > 99", "missing": "drop"}, "no row meets"),
        ({"rows": 9, "missing": "drop"}, "only 4"),
    ],
)
def test_rows_that_cannot_be_chosen(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, PEOPLE, ["y"], **settings)
