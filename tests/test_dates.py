from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pytest

from prmlfig.config.fields import to_number, to_number_or_date
from prmlfig.config.schema import KernelConfig, validate
from prmlfig.data.columns import load_data
from prmlfig.errors import InputError

TIMES = [datetime(1969, 12, 31, 0, 5, 7), datetime(2024, 2, 29, 12, 30, 59), datetime(2024, 3, 1, 23)]


def days(*times):
    return [(time - datetime(1970, 1, 1)) / timedelta(1) for time in times]


def table(data, leading=0, **settings):
    config = validate(KernelConfig, {"data": data, **settings})
    return load_data(config, [] if leading else ["d"], {}, leading, list).table


def saved(folder, text):
    (path := folder / "a.csv").write_text(text, "utf-8")
    return str(path)


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%Y/%m/%d", "%Y年%m月%d日", "%d.%m.%Y", "%m/%d/%Y", "%d-%b-%Y", "%a, %d %B %Y", "%B %d, %Y"],
)
def test_dates_count_days_and_keep_their_text(tmp_path, spelling):
    for clock in ("", " %H:%M:%S", " %I:%M:%S %p"):
        cells = [time.strftime(spelling + clock) for time in TIMES]
        read = table(saved(tmp_path, "d,y\n" + "".join(f'"{cell}",1\n' for cell in cells)))
        expected = days(*TIMES) if clock else np.floor(days(*TIMES))
        assert read.numbers("d") == pytest.approx(expected, abs=1e-9)
        assert table(read.stored()).numbers("d").tolist() == read.numbers("d").tolist()
        assert read.levels("d")[0] == cells == read.stored()["d"]


def test_months_zones_and_objects():
    for cells in (["2024-01"], ["2024/1"], ["２０２４年１月"], ["Jan 2024"], [date(2024, 1, 1)], ["2024/1/1(月)"]):
        assert table({"d": cells}).numbers("d").tolist() == [19723]
    for cells in (TIMES, np.array(TIMES, "M8[ns]"), [time.replace(tzinfo=UTC) for time in TIMES]):
        assert table({"d": cells}).numbers("d") == pytest.approx(days(*TIMES), abs=1e-9)
    noons = [
        "2024-01-01T12:00Z",
        "2024-01-01 06:30:00.0-0530",
        datetime(2024, 1, 1, 21, tzinfo=timezone(timedelta(hours=9))),
    ]
    assert table({"d": noons}).numbers("d").tolist() == [19723.5] * 3


@pytest.mark.parametrize(
    ("cells", "says"),
    [
        (["1/2/2024", "3/4/2024"], "day or the month first; no row settles"),
        (["13/2/2024", "2/13/2024"], "has the day first, but '2/13/2024' has the month first"),
        (["1/31/24", "2/1/24"], "century"),
        (["2023-02-28", "2023-02-29"], "row 2.*'2023-02-29' is not a date"),
        (["2023-02-27", "2023-02-28", "45000"], "row 3.*'45000' is not a date"),
        (["2024-01-01 12:00Z", "2024-01-01 13:00"], "time zone"),
    ],
)
def test_doubtful_dates_are_levels_but_no_numbers(cells, says):
    assert table({"d": cells}).levels("d")[0] == cells
    with pytest.raises(InputError, match=says):
        table({"d": cells}).numbers("d")


def test_any_row_or_the_setting_settles_the_order():
    assert table({"d": ["1/2/1970", "13/2/1970"]}, rows=1).numbers("d").tolist() == [31]
    assert table({"d": ["1/2/1970"]}, dates="month-first").numbers("d").tolist() == [1]


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ('d >= "2020-01-01"', [2, 3, 4]),
        ('d <= "2020-01-01"', [1, 2]),
        ('"2020-01" < d', [4]),
        ('d == "2020/1"', [2, 3]),
        ('d != "2020"', [1]),
        ('d - "2020-01-01" > 20', [3, 4]),
    ],
)
def test_a_date_in_a_comparison_is_its_whole_period(where, rows):
    cells = ["2019-12-31 23:59", "2020-01-01 18:00", "2020-01-31 00:00", "2020-02-01 00:00"]
    assert table({"d": cells}, where=where).row_numbers.tolist() == rows
    if " - " not in where:
        digits = [int(cell[:10].replace("-", "")) for cell in cells]
        assert table({"d": digits}, where=where).row_numbers.tolist() == rows


@pytest.mark.parametrize("where", ["d >= 2020-1-1", "2020 < d"])
def test_dates_are_not_compared_with_bare_numbers(where):
    with pytest.raises(InputError, match="in quotes"):
        table({"d": ["2019-12-31", "2020-06-01"]}, where=where)


def test_settings_may_be_dates():
    assert [to_number(value) for value in ("1970-02-01", "1970-02", date(1970, 2, 1), "2000/4")] == [31, 31, 31, 500]
    assert [to_number_or_date(value) for value in ("1970/2", "1/4", "1000-10")] == [31, 0.25, 990]
    assert validate(KernelConfig, {"data": "a", "range": ["1970/1", "1970/3"]}).range == [(0, 59)]
    with pytest.raises(InputError, match="not a date"):
        validate(KernelConfig, {"data": "a", "range": ["1970-01-01", "1970-02-30"]})


@pytest.mark.parametrize(
    ("heading", "cells", "first"),
    [
        ("rownames", [1, 2, 5], "t"),
        ("Unnamed: 0", [0, 1, 2], "t"),
        ("No.", [1, 2, 3], "t"),
        ("...1", [1, 2, 3], "t"),
        ("row.names", ["a", "b", "c"], "t"),
        ("index", [100, 103, 98], "index"),
        ("rownames", [1947, 1948, 1949], "rownames"),
        ("day", [1, 2, 3], "day"),
    ],
)
def test_a_column_that_only_numbers_the_rows_is_passed_over(heading, cells, first):
    assert next(iter(table({heading: cells, "t": [3, 1, 2], "y": [5, 6, 7]}, 2).columns)) == first
    assert len(table({heading: cells, "y": [5, 6, 7]}, 2).columns) == 2


def test_a_first_row_with_a_date_is_not_the_header(tmp_path):
    full_width = saved(tmp_path, "t,d\n２０２４－０１－０１,５．５\n２０２４－０１－０２,６\n")
    assert table(full_width, 2).numbers("t").tolist() == [19723, 19724]
    with pytest.raises(InputError, match="row 2, column 'd': 'NaN'"):
        table(saved(tmp_path, "t,d\n2024-01-01,NaN\n2024-01-02,6\n"), 2)


@pytest.mark.parametrize("units", ["year,ppm", ",ppm", "(yyyy-mm-dd),[m/s]"])
@pytest.mark.parametrize("leading", [0, 2])
def test_a_row_of_units_is_named(tmp_path, units, leading):
    path = saved(tmp_path, f"t,d\n{units}\n2024-01-01,5\n2024-01-02,6\n")
    with pytest.raises(InputError, match=r"a\.csv:2: .*row 2 looks like a row of units.*delete it"):
        table(path, leading).numbers("d")
