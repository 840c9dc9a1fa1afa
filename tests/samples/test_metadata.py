import gzip
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

from genoscale import GenoscaleError
from genoscale.samples.metadata import column_name, join
from genoscale.text import cells

SAMPLES = ["007", "1e5", "100052.1246450", "NA", "6952_7#3", "a:b", "x/y"]
ROWS = [["id", "cip", "mic", "città"]] + [
    [name, "RS"[i % 2], f"{i}.5", "São Paulo" if i % 3 else "Zürich"] for i, name in enumerate(SAMPLES)
]


def text(separator=",", rows=ROWS, end="\n"):
    return end.join(separator.join(row) for row in rows) + end


def check(table, names=("cip", "mic", "città")):
    assert list(table.index) == SAMPLES
    for name, expected in zip(names, list(zip(*ROWS[1:], strict=True))[1:], strict=True):
        values = cells.typed(table[column_name(table, name)])
        assert [str(value) for value in values] == list(expected)


SAVED = {
    "csv": text().encode(),
    "tsv": text("\t").encode(),
    "bom and crlf": text(end="\r\n").encode("utf-8-sig"),
    "old mac line ends": text(end="\r").encode(),
    "windows code page": text().encode("cp1252"),
    "unicode text": text("\t", end="\r\n").encode("utf-16"),
    "decimal commas": text(";").replace(".5", ",5").encode(),
    "spaces around cells": text(" , ").encode(),
    "quoted": text(rows=[[f'"{cell}"' for cell in row] for row in ROWS]).encode(),
    "aligned with spaces": text("   ", [[*row[:3], f'"{row[3]}"'] for row in ROWS]).encode(),
    "title": ("Isolates, second batch\n\n" + text()).encode(),
    "padded title": ("Isolates;;;\n;;;\n" + text(";")).encode(),
    "comments": ("# made by hand\n# on a Monday\n" + text("\t")).encode(),
    "empty rows": text(end="\n,,,\n\n").encode(),
    "no final newline": text().rstrip().encode(),
    "trailing separators": text(end=",\n").encode(),
    "qiime": text(
        "\t", [ROWS[0], ["#q2:types", "categorical", "numeric", "categorical"], *ROWS[1:]]
    ).encode(),
    "r header": text("\t", [ROWS[0][1:], *ROWS[1:]]).encode(),
    "other order and case": text(
        rows=[[cell.upper() for cell in ROWS[0][::-1]], *(r[::-1] for r in ROWS[:0:-1])]
    ).encode(),
    "other samples first": text(rows=[ROWS[0], ["other", "R", "1", "Oslo"], *ROWS[1:]]).encode(),
    "a row twice": text(rows=[*ROWS, ROWS[2]]).encode(),
    "gzip": gzip.compress(text().encode()),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same_table(tmp_path, form):
    (path := tmp_path / "metadata").write_bytes(SAVED[form])
    check(join(path, SAMPLES))


@pytest.mark.parametrize("first", [[], [["other", "R", "1", "Zürich"]]])
def test_without_a_header_columns_are_numbered(tmp_path, first):
    (path := tmp_path / "metadata").write_text(text("\t", first + ROWS[1:]), "utf-8")
    check(join(path, SAMPLES), "234")


def test_a_workbook_is_searched_for_the_sheet_with_the_samples(tmp_path):
    frame = pd.DataFrame(ROWS[1:], columns=ROWS[0]).astype({"mic": float})
    with pd.ExcelWriter(tmp_path / "metadata.xlsx") as book:
        pd.DataFrame({"note": ["see the next sheet"]}).to_excel(book, sheet_name="about")
        frame.to_excel(book, sheet_name="data", index=False, startrow=2, startcol=1)
    check(join(tmp_path / "metadata.xlsx", SAMPLES))


def test_a_data_frame_is_joined_by_its_index_or_a_column():
    frame = pd.DataFrame(ROWS[:0:-1], columns=ROWS[0])
    for source in (frame, frame.set_index("id"), frame.set_index("id").rename_axis(None)):
        check(join(source, SAMPLES))
    assert join(pd.DataFrame({"y": ["R", "S"]}, [20, 10]), ["10", "20"])["y"].tolist() == ["S", "R"]


def test_samples_on_only_one_side_are_counted(caplog):
    with caplog.at_level("INFO", "genoscale"):
        table = join(pd.DataFrame({"id": ["a", "b", "x", "y"], "v": [1, 2, 3, 4]}), ["b", "c", "a"])
    np.testing.assert_array_equal(table["v"], [2, np.nan, 1])
    assert "In the metadata but not in the matrix: 2 samples, 'x', 'y'" in caplog.text
    assert "In the matrix but not in the metadata: 1 sample, 'c'" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,y\nt1,R\nt2,S\n", r"'t1'.*'s1'"),
        ("id,y\ns1,R\ns2,S\ns1,S\n", "different values for one sample: 's1'"),
        ("id,twin,y\ns1,s2,R\ns2,s1,S\n", "'id' and 'twin' both match"),
        ("id,place,y\ns1,Oslo,R\ns2,Bonn,S\ns3,Paris, Texas,S\n", "line 4: 4 cells"),
        ("id,place,y\ns1,Paris, Texas,S\ns2,Oslo,R\ns3,Bonn,S\n", "line 2: 4 cells"),
        ("", "no rows"),
    ],
)
def test_what_is_ambiguous_is_named(tmp_path, content, message):
    (path := tmp_path / "metadata.csv").write_text(content)
    with pytest.raises(GenoscaleError, match=message):
        join(path, ["s1", "s2", "s3"])


def test_unknown_and_repeated_columns_are_named(tmp_path):
    (path := tmp_path / "metadata.csv").write_text("id,cip_sr,mic,mic\ns1,R,1,2\n")
    table = join(path, ["s1"])
    with pytest.raises(GenoscaleError, match="Did you mean 'cip_sr'"):
        column_name(table, "cip_rs")
    with pytest.raises(GenoscaleError, match=r"'mic \(column 3\)', 'mic \(column 4\)'"):
        column_name(table, "mic")


def test_row_numbers_are_never_taken_for_numbered_samples(tmp_path):
    samples, ids = [str(number) for number in range(1, 21)], [*range(18, 0, -1), 98, 99]
    frame = pd.DataFrame({"patient": ids, "y": ids}, range(1, 21))
    frame.to_csv(path := tmp_path / "metadata.csv")
    for source in (path, frame.set_axis(list(frame.index)), frame.astype(float).set_axis(list(frame.index))):
        with pytest.raises(GenoscaleError, match="'patient' both match"):
            join(source, samples)
        assert cells.typed(join(source, samples, "patient")["y"])[:18].tolist() == list(range(1, 19))


def test_a_numeric_trait_is_no_rival_to_a_column_named_for_samples():
    frame = pd.DataFrame({"age": [3, 1, 2], "sample_id": [1, 2, 3]})
    assert join(frame, ["1", "2", "3"])["age"].tolist() == [3, 1, 2]


def test_a_workbook_that_understates_its_size_is_read_whole(tmp_path):
    samples = [f"s{i}" for i in range(120)]
    pd.DataFrame({"sample": samples, "y": range(120)}).to_excel(tmp_path / "right.xlsx", index=False)
    with ZipFile(tmp_path / "right.xlsx") as right, ZipFile(tmp_path / "wrong.xlsx", "w") as wrong:
        assert b"A1:B121" in right.read("xl/worksheets/sheet1.xml")
        for name in right.namelist():
            wrong.writestr(name, right.read(name).replace(b"A1:B121", b"A1:B61"))
    assert join(tmp_path / "wrong.xlsx", samples)["y"].tolist() == list(map(str, range(120)))


def test_qiimes_directives_are_followed(tmp_path):
    rows = [
        "id\tward\tsite",
        "#q2:types\tcategorical\t",
        "#q2:missing\t\tINSDC:missing",
        "a\t1\tgut",
        "b\t12\tnot collected",
    ]
    (tmp_path / "m.tsv").write_text("\n".join(rows))
    table = join(tmp_path / "m.tsv", ["a", "b"])
    assert list(table["ward"].cat.categories) == ["1", "12"]
    assert cells.as_text(table["site"]).tolist() == ["gut", None]
