"""Run by test_frames.py, in a process of its own."""

from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import prmlfig
from prmlfig.data.frames import columns_of
from prmlfig.data.inline import inline_table
from prmlfig.errors import InputError

LONG = [2**60 + 1, None, 2**60 + 2]
DAYS = [datetime(2024, 1, 31), None, datetime(2024, 2, 1)]
WORDS = ["b", None, "a"]


def structured(columns):
    return np.rec.fromarrays(list(columns.values()), names=list(columns))


def indexed(columns):
    return pd.DataFrame(columns).set_index("g")


@pytest.mark.parametrize("make", [pd.DataFrame, indexed, pl.DataFrame, pa.table, pa.record_batch, structured])
def test_a_table_of_any_library(make):
    frame = make({"g": ["1/2", "2/4", "1/2"], "y": [1, 5, 3]})
    run = prmlfig.laplace(log_density="-sum((y - a[g])^2)", data=frame, figures="none")
    assert (run.variables, run.mode) == (["a[1/2]", "a[2/4]"], pytest.approx([2, 5]))


@pytest.mark.parametrize(
    ("columns", "levels"),
    [
        ([pd.Series(LONG, dtype="Int64"), pl.Series(LONG), pa.chunked_array([LONG])], [str(LONG[0]), str(LONG[2])]),
        ([pd.Series(DAYS), pl.Series(DAYS), pa.array(DAYS), np.array(DAYS, "M8[ns]")], ["2024-01-31", "2024-02-01"]),
        (
            [
                pd.Series(WORDS),
                pd.Categorical(WORDS, categories=["b", "unused", "a"]),
                pl.Series(WORDS, dtype=pl.Categorical),
                pa.array(WORDS).dictionary_encode(),
                np.ma.array([b"b", b"c", b"a"], mask=[0, 1, 0]),
            ],
            ["b", "a"],
        ),
        (
            [pd.Series([True, None, False], dtype="boolean"), np.array([1, np.nan, 0]), pl.Series([1, None, 0])],
            ["0", "1"],
        ),
    ],
)
def test_what_is_absent_is_missing_and_the_rest_keeps_its_text(columns, levels):
    for column in columns:
        table = inline_table({"g": column}, ["g"])
        assert table.columns["g"].is_empty.tolist() == [False, True, False]
        assert table.take(np.array([0, 2])).levels("g")[0] == levels


@pytest.mark.parametrize(
    "frame", [pd.DataFrame([[1, 2, 3]], columns=list("yxy")), pa.table([[1], [2], [3]], names=list("yxy"))]
)
def test_a_repeated_name_is_an_error_if_it_is_used(frame):
    assert inline_table(columns_of(frame), ["x"]).numbers("x").tolist() == [2]
    with pytest.raises(InputError, match="columns 1 and 3 are both named 'y'"):
        prmlfig.laplace(log_density="-sum((y - m)^2)", data=frame)
