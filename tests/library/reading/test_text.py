import numpy as np
import pytest

from dynascope import InputError
from dynascope.reading import AmbiguityError
from tests.library.reading.helpers import reading, series

NAN = np.nan


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1\n2\n3", {"value": [1, 2, 3]}),
        ("7", {"value": [7]}),
        ("1,5,2\n", {"value": [1, 5, 2]}),
        ("  1.5e0   2.5\t3\n", {"value": [1.5, 2.5, 3]}),
        ("x\n1,5\n2,25\n", {"x": [1.5, 2.25]}),
        ("1,5\n2\n7,25\n", {"value": [1.5, 2, 7.25]}),
        ("a,b\n1,5\n2,25\n", {"a": [1, 2], "b": [5, 25]}),
        ("0,15\n1,27\n2,11\n", {"2": [15, 27, 11]}),
        ('x\n1\n""\n3\n', {"x": [1, NAN, 3]}),
        ("x\n#N/A\n1\n#DIV/0!\n# note\n3\n", {"x": [NAN, 1, NAN, 3]}),
        ("x\n1.5\nNaN\n3\n", {"x": [1.5, NAN, 3]}),
        ("a;b\n1.234;0,5\n2.000;1,5\n", {"a": [1234, 2000], "b": [0.5, 1.5]}),
        ('a,b\n"1,234",0.5\n"2,000",1.5\n', {"a": [1234, 2000], "b": [0.5, 1.5]}),
        ("a;b\n1 234,5;1'000\n\u22122,5;3\n", {"a": [1234.5, -2.5], "b": [1000, 3]}),
        ("a,b\n12.5%,$3\n1%,-$4.50\n", {"a": [12.5, 1], "b": [3, -4.5]}),
        ("x\n1.5D-01\n-.2d+2\n", {"x": [0.15, -20]}),
        ("# a b\n5 2\n1 4\n", {"a": [5, 1], "b": [2, 4]}),
        ("t,x\ns,V\n0,5\n1,6\n", {"x": [5, 6]}),
        ("t,x\n-,-\n0,5\n1,6\n", {"x": [5, 6]}),
        (",Probe\nleft,right\n3,5\n1,6\n", {"left": [3, 1], "right": [5, 6]}),
        ("a,b\nMean,5.5\n3,5\n1,6\nTotal,11\n", {"a": [3, 1], "b": [5, 6]}),
        ("lat,lon\n52.5,13.4\n\nt,x\n" + "0,5\n1,6\n2,7\n3,8\n", {"x": [5, 6, 7, 8]}),
        ('t,"load\n(MW)"\n0,5.5\n1,6\n', {"load (MW)": [5.5, 6]}),
        ("t,x\n0,5\n1,6\nt,x\n2,7\n", {"x": [5, 6, 7]}),
        (
            ",0,1\n0,0.5,1.5\n1,2.5,3.5\n2,1.5,0.5\n",
            {"0": [0.5, 2.5, 1.5], "1 (2)": [1.5, 3.5, 0.5]},
        ),
        ("| t | x |\n|---|---|\n| 0 | 5 |\n| 1 | 6 |\n", {"x": [5, 6]}),
        ("9.5\t\t1.5\n10.5\t2.5\n11.5\t1\n", {"2": [1.5, 2.5, 1]}),
        ("Saved,2024-03-01\n\nx,date\n5,2024-01-01\n6,2024-01-02\n", {"x": [5, 6]}),
        ("x,stamp\n5,1700000000\n6,1700000060\n4,1700000120\n", {"x": [5, 6, 4]}),
        ("x,x\n3,5\n1,6\n", {"x": [3, 1], "x (2)": [5, 6]}),
        ('t,x,note\n0,5,6" pipe\n1,6,\n2,7,ok\n', {"x": [5, 6, 7]}),
        ("time  air temp\n0     5\n1     6\n", {"air temp": [5, 6]}),
        ("stamp x\n2024-01-01 10:00 5\n2024-01-01 11:00 6\n", {"x": [5, 6]}),
        ("Jan 13, 2024 11:00 AM  5\nJan 13, 2024 12:00 PM  6\n", {"3": [5, 6]}),
        ("#,date,x\n1,2024-01-01,5\n2,2024-01-02,7\n3,2024-01-03,6\n", {"x": [5, 7, 6]}),
    ],
)
def test_untidy_text(text, expected):
    found = series(text)
    np.testing.assert_equal(dict(zip(found.channels, found.data, strict=True)), expected)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("name", ["Temp °C", "Größe", "µS/cm"])
def test_names_survive_their_encoding(encoding, name):
    assert series(f"t;{name}\n0;1,5\n1;2,5\n".encode(encoding)).channels == (name,)


def test_a_file_that_turns_untidy_late_is_still_read():
    rows = "".join(f"{index},0.5,ok\n" for index in range(20_000))
    found = series(f"t,x,note\n{rows}20000,n/a,défaut\r20001,2,ok\n".encode("latin-1"))
    np.testing.assert_array_equal(found.values[-3:], [0.5, NAN, 2])


@pytest.mark.parametrize(
    ("text", "point", "comma"),
    [
        ('x\n"1,234"\n"2,345"\n', [1234, 2345], [1.234, 2.345]),
        ("1,234\n7,345\n5,111\n", [1234, 7345, 5111], [1.234, 7.345, 5.111]),
        ("t;x\n0;987\n1;1.020\n", [987, 1.02], [987, 1020]),
    ],
)
def test_a_number_that_reads_both_ways_is_asked_about(text, point, comma):
    with pytest.raises(AmbiguityError) as raised:
        series(text)
    assert (raised.value.option, sorted(raised.value.choices)) == ("decimal", [",", "."])
    assert series(text, decimal=".").values.tolist() == point
    assert series(text, decimal=",").values.tolist() == comma


def test_delimiter_settles_two_columns_of_whole_numbers():
    assert series("1,5\n7,3\n2,4\n", delimiter=",").data.tolist() == [[1, 7, 2], [5, 3, 4]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\nt,x\n0,1\n\n1,oops\n2,3\n", "'oops' in row 6, column 'x'"),
        ("a,b\noops,1\n2,3\n4,5\n", "'oops' in row 2, column 'a'"),
        ("a,b\n2,3\n4,5\n6,oops\n", "'oops' in row 4, column 'b'"),
        ("1\n2\noops\n", "'oops' in row 3"),
        ("x\nabout 1.5\n2\n3\n", "'about 1.5' in row 2"),
        ("x\n1.5\n2.5\n1.2.3.4\n4\n", "row 4"),
        ("t,x\n0,1.5\n1,2,5\n2,3.5\n3,1.5\n", "cell too many, '5', after row 3"),
        ("5 1 2\n3 4\n1 5 6\n4 7 8\n", "lacking at or before row 2"),
        ("date,x\n2024-01-01,1\n2024-01-32,2\n2024-01-03,2\n", "'2024-01-32' in row 3"),
        ("date,x\n2024-01-01,1\n,2\n2024-01-03,2\n", "row 3, column 'date'"),
        ("t,x\n0,1\n,2\n2,2\n3,1\n", "no usable time in row 3"),
        ("x\n1\ninf\n", "infinite"),
        ("x\nNaN\nNA\n", "missing"),
        ("a,b\n", "no rows of numbers"),
        ("", "empty"),
    ],
)
def test_faults_are_reported_where_they_are(text, message):
    with pytest.raises(InputError, match=message):
        series(text)


def test_columns_are_chosen_by_name_or_position():
    text = "t, Air Temp ,b,c\n0,1,2,3\n1,4,5,7\n"
    assert series(text, column=["air temp", "4"]).channels == ("Air Temp", "c")
    assert series(text, exclude=["B"]).channels == ("Air Temp", "c")
    assert series(text, time_column="none").channels == ("t", "Air Temp", "b", "c")
    assert series(text, time_column="c").time.step == 4
    with pytest.raises(InputError, match=r"no column 'd'.*'Air Temp'"):
        series(text, column=["d"])


@pytest.mark.parametrize("sentinel", ["-200", "-99.99", "-9999", "9999.9"])
def test_a_sentinel_is_asked_about(sentinel):
    text = f"a,b\n5,1\n7,{sentinel}\n6,3\n"
    with pytest.raises(AmbiguityError) as raised:
        series(text)
    assert (raised.value.option, raised.value.choices) == ("missing", [sentinel, "none"])
    assert series(text, missing=[sentinel]).missing == (0, 1)
    assert series(text, missing=["none"]).data[1, 1] == float(sentinel)
    assert series(text, column=["a"]).missing == (0,)


def test_a_sentinel_among_its_neighbours_is_a_value():
    assert series("\n".join(map(str, [-200, *range(-200, 999, 7), 999, 999]))).missing == (0,)


def test_text_can_mark_a_missing_value():
    assert series("x\n1\nERR\nERR\nERR\n2\n", missing=["ERR"]).missing == (3,)


def test_what_was_skipped_is_said():
    found = reading("x\n1\n\n2\nEnd of data\n")
    assert found.series.values.tolist() == [1, 2]
    assert len(found.warnings) == 2


def test_a_long_table_becomes_channels():
    text = "time,host,cpu\n" + "".join(
        f"{time},{host},{time * scale}\n"
        for time in range(4)
        for host, scale in [("a", 1), ("b", 2)]
    )
    assert series(text).channels == ("a", "b")
    assert series(text, column=["cpu"]).data.tolist() == [[0, 1, 2, 3], [0, 2, 4, 6]]
    assert series(text, column=["B"]).values.tolist() == [0, 2, 4, 6]
    assert series(text, exclude=["b"]).channels == ("a",)
    assert series(
        text.replace("host", "sensor_id").replace(",a,", ",7,").replace(",b,", ",9,")
    ).channels == ("7", "9")


@pytest.mark.parametrize("delay", [4, 7.5])
def test_series_sampled_at_different_moments_share_a_grid(delay):
    rows = [
        f"{15 * i + lag},{name},{i}\n" for name, lag in [("a", 0), ("b", delay)] for i in range(30)
    ]
    found = series("time,sensor,x\n" + "".join(rows))
    assert (found.time.step, found.data.tolist()) == (15, [list(range(30))] * 2)


def test_a_column_of_states_is_no_label():
    rows = [f"{i},{'on' if i % 3 else 'off'},{i}\n" for i in range(30)]
    assert series("time,state,x\n" + "".join(rows)).channels == ("x",)


def test_months_side_by_side_can_be_stacked():
    header = "Year,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec\n"
    rows = [",".join(map(str, [2000 + y, *range(12 * y, 12 * y + 12)])) for y in range(2)]
    found = series(header + "\n".join(rows), stack_months=True)
    assert found.values.tolist() == list(range(24))
    assert (found.time.unit, found.time.at(13)) == ("month", "2001-02-01T00:00:00")


def test_a_series_called_total_is_no_footer():
    rows = [f"{name},{time},{time}\n" for name in ("mean", "total") for time in range(5)]
    found = series("metric,time,x\n" + "".join(rows))
    assert (found.channels, found.missing) == (("mean", "total"), (0, 0))
