from itertools import pairwise
from math import inf
from tempfile import TemporaryFile
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeagent.errors import InputError
from edgeagent.priming import sorter
from edgeagent.priming.periods import parse_period
from edgeagent.priming.tags import read_map
from tests.simulation import CHANNELS, START, calm


@given(
    cuts=st.lists(st.integers(1, 119), max_size=4, unique=True),
    overlap=st.integers(0, 30),
    by_tag=st.booleans(),
    random=st.randoms(),
)
def test_files_split_in_any_way_and_order_give_the_same_rows(cuts, overlap, by_tag, random):
    whole, edges = calm(120, step=60), [0, *sorted(cuts), 120]
    spans = [whole.where(slice(start, stop + overlap)) for start, stop in pairwise(edges)]
    groups = [(name,) for name in CHANNELS] if by_tag else [CHANNELS]
    files = [rows._replace(channels=names, values=rows.columns(names)) for rows in spans for names in groups]
    random.shuffle(files)
    with TemporaryFile() as scratch, patch.object(sorter, "SEGMENT_CELLS", 64):
        sorting = sorter.Sorter(scratch)
        for number, rows in enumerate(files):
            sorting.add(rows, str(number))
        runs = list(sorting.read("pump"))
    np.testing.assert_array_equal(np.concatenate([rows.times for rows in runs]), whole.times)
    np.testing.assert_array_equal(np.concatenate([rows.columns(CHANNELS) for rows in runs]), whole.values)


def test_a_map_may_go_by_file_and_by_machine(tmp_path):
    (path := tmp_path / "map").write_text(
        '\ufeff"File", Tag, Stream, Channel, Remarks\nhall*,*,hall/{machine}\nhall*,T,hall/{machine},heat,x\n'
        "b.csv,T,{file}\n"
    )
    tags = read_map(path)
    assert tags.place("in/hall-1.csv", "m4", ("t", "rpm")) == {"hall/m4": {"heat": 0, "rpm": 1}}
    assert tags.place("b.csv", "", ("t", "rpm")) == {"b": {"t": 0}}
    with pytest.raises(InputError, match="holds several machines"):
        tags.place("b.csv", "m4", ("t",))
    with pytest.raises(InputError, match="no line of the map is for this file"):
        tags.tags_in("c.csv")


def test_a_tag_with_a_line_break_is_read_as_the_tables_header_is(tmp_path):
    (path := tmp_path / "map").write_text('tag,stream,channel\r\n"Flow\r\n[l/min]",pump,flow\r\n')
    assert read_map(path).place("file", "", ("Flow [l/min]",)) == {"pump": {"flow": 0}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("FT1,pump,flow\n", "starts with the header"),
        ("tag,stream\n\nFT1\n", "line 3 needs a tag and a stream"),
        ("tag,stream,channel\na,pump,flow\nb,pump,flow\n", "both a and b are mapped to flow of pump"),
        ("tag,stream\na,plant/#\n", "is a filter; name one stream"),
        ("tag,stream\na,plant/{File}\n", "the only placeholders are"),
        ("tag,stream\na,Küche\n", "not UTF-8 text; save it as UTF-8$"),
    ],
)
def test_a_faulty_map_names_the_cause(tmp_path, text, cause):
    (tmp_path / "map").write_text(text, "cp1252")
    with pytest.raises(InputError, match=cause):
        read_map(tmp_path / "map").place("file", "", ("a", "b"))


@pytest.mark.parametrize(
    ("text", "zone", "period"),
    [
        ("2026-01-01", None, ("#", START, START + 86_400)),
        ("a/+=2026-01-01 01:00 .. 2026-01-02", "Europe/Berlin", ("a/+", START, START + 47 * 3600)),
        ("..2026-01-01T00:00Z", "Europe/Berlin", ("#", -inf, START)),
    ],
)
def test_periods(text, zone, period):
    assert parse_period(text, zone) == period


@pytest.mark.parametrize("text", ["01/02/2026..03/02/2026", "2026-01-05..2026-01-01", "a#=2026-01-01"])
def test_a_doubtful_period_is_refused(text):
    with pytest.raises(InputError):
        parse_period(text, None)
