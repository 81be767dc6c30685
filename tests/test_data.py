import numpy as np
import pytest

import prmlfig
from prmlfig.data.csv_file import read_columns
from prmlfig.errors import InputError

CLEAN = "dose,y,メモ\n-0.86,0,対照\n0.5,3,高い\n1200,5,\n"


def read(tmp_path, content):
    path = tmp_path / "trial.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return {name: column.tolist() for name, column in read_columns(path, {"dose", "y", "slope"})[0].items()}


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
        ('dose,y\n"1,200",1\n', "could be 1200 or 1.2"),
        ("dose;y\n1,5;1\n2.5;1\n", "decimal comma"),
        ("dose,dose\n1,2\n", "both named"),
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
