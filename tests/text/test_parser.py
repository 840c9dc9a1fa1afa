"""The compiled table parser against Python's own reading of numbers."""

from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from genoscale import GenoscaleError
from genoscale.formats import rows
from genoscale.text import stream
from tests.formats import plain
from tests.formats.helpers import save, streamed

FLOATS = st.floats(allow_nan=False, allow_infinity=False, min_value=-1e300, max_value=1e300)
CELLS = st.one_of(
    st.integers(0, 9).map(str),
    st.integers(-300, 300).map(str),
    st.integers(0, 2**53).map(str),
    FLOATS.map(repr),
    FLOATS.map("{:.18e}".format),
    st.sampled_from(["+1", ".5", "5.", "007", "1E+2", '"3"', "0.000", "0e999", "-0", "0." + "3" * 30]),
)


@given(
    st.data(),
    st.sampled_from([1, 2, 4, 5, 6, 9, 17, 18]),
    st.sampled_from(",\t; "),
    st.integers(4, 300),
    st.booleans(),
)
def test_equal_to_a_plain_reading(tmp_path, monkeypatch, data, width, separator, chunk_bytes, small):
    monkeypatch.setattr(stream, "CHUNK_BYTES", chunk_bytes)
    cells = st.sampled_from([*"00001119", "10", "255"]) if small else CELLS
    table = data.draw(st.lists(st.lists(cells, min_size=width, max_size=width), min_size=1, max_size=12))
    header = separator.join(["gene", *(f"s{i}" for i in range(width))])
    body = "\r\n".join(separator.join([f"g{i}", *row]) for i, row in enumerate(table))
    found = streamed(save(tmp_path / "t", f"{header}\n{body}"), threads=2, decimal=".")
    names, values = plain.table_rows(body, separator, width)
    assert list(found.index) == names
    assert found.to_numpy().tolist() == values


@pytest.mark.parametrize("width", [17, 64, 301])
def test_long_rows_of_single_digits_with_one_other_cell(tmp_path, width):
    counts = np.random.default_rng(0).integers(10, size=(2 * width, width))
    counts[np.arange(width) * 2, np.arange(width)] = 23
    lines = [",".join(map(str, ["g", *row])) for row in counts]
    header = ",".join(["gene", *(f"s{i}" for i in range(width))])
    assert (streamed(save(tmp_path / "t", "\n".join([header, *lines]))) == counts).all(axis=None)
    for cell in (":", "/", " "):  # the neighbours of the digits, in a row of the usual length
        damaged = lines[1][:10] + cell + lines[1][11:]
        with pytest.raises(GenoscaleError, match="line 4, column 6"):
            streamed(save(tmp_path / "t", "\n".join([header, lines[3], lines[5], damaged])))


def column(tmp_path, cells):
    return streamed(save(tmp_path / "t", "gene,a\n" + "".join(f"g,{cell}\n" for cell in cells)))["a"].tolist()


def test_floats_of_every_size_are_rounded_correctly_by_the_compiled_path(tmp_path, monkeypatch):
    rng, declined, parse_line = np.random.default_rng(0), [], rows._parse_line
    monkeypatch.setattr(
        rows, "_parse_line", lambda line, columns: declined.append(line) or parse_line(line, columns)
    )
    values = rng.normal(size=30_000) * 10.0 ** rng.integers(-250, 250, 30_000)
    cells = [
        f"{value:.{digits}e}" for value, digits in zip(values, rng.integers(0, 19, len(values)), strict=True)
    ]
    assert column(tmp_path, cells) == list(map(float, cells))
    assert len(declined) < 30


def test_numbers_at_and_beside_the_midpoint_of_two_floats(tmp_path):
    rng = np.random.default_rng(1)
    values = rng.random(3000) * 2.0 ** rng.integers(40, 66, 3000)
    midpoints = [(Decimal(value) + Decimal(np.nextafter(value, np.inf))) / 2 for value in values]
    cells = [f"{middle * (1 + Decimal(step) / 10**18):.18e}" for middle in midpoints for step in (-1, 0, 1)]
    assert column(tmp_path, cells) == list(map(float, cells))
