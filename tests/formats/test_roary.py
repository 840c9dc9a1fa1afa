import csv

import pandas as pd
import pytest

from tests.formats.helpers import assert_reads, assert_refused

ROARY = [
    "Non-unique Gene name", "Annotation", "No. isolates", "No. sequences", "Avg sequences per isolate",
    "Genome Fragment", "Order within Fragment", "Accessory Fragment", "Accessory Order with Fragment", "QC",
    "Min group size nuc", "Max group size nuc", "Avg group size nuc",
]  # fmt: skip
TAGS = pd.DataFrame(
    [["A_1", "B_1\tB_2", ""], ["0", "B_3;B_4", "-"], ["A_2", "", "0_refound_7"]],
    ["g1", "x~~~y", "group_3"],
    ["007", "b", "c#1"],
)
EXPECTED = pd.DataFrame([[1, 1, 0], [0, 1, 0], [1, 0, 1]], TAGS.index, TAGS.columns)


def annotated(labels):
    frame = pd.DataFrame("2", TAGS.index, labels)
    frame[labels[1]] = ['toxin, "alpha"', "two\nlines", ""]
    return pd.concat([frame, TAGS], axis=1).rename_axis("Gene")


@pytest.mark.parametrize(
    "labels", [ROARY, ROARY[:10], ROARY[:2], [label.replace(" ", ".") for label in ROARY]]
)
@pytest.mark.parametrize(
    "style", [{"quoting": csv.QUOTE_ALL, "lineterminator": "\r\n"}, {}, {"sep": "\t"}, {"sep": ";"}]
)
def test_locus_tags_become_presence(tmp_path, labels, style):
    annotated(labels).to_csv(tmp_path / "t", **style)
    assert_reads(tmp_path / "t", EXPECTED)


def test_a_table_resaved_by_r(tmp_path):
    annotated(ROARY).replace("", "NA").reset_index().to_csv(tmp_path / "t")
    assert_reads(tmp_path / "t", EXPECTED)


@pytest.mark.parametrize(
    ("place", "values"), [(2, ["K1", "K2", "K3"]), (13, ["core", "shell", "core"]), (16, "COG1")]
)
def test_an_unknown_annotation_is_never_a_sample(tmp_path, place, values):
    frame = annotated(ROARY)
    frame.insert(place, "Extra", values)
    frame.to_csv(tmp_path / "t")
    assert_refused(tmp_path / "t", "--drop-column 'Extra'")
    assert_reads(tmp_path / "t", EXPECTED, drop_columns=["Extra"])


@pytest.mark.parametrize("row", ["g9,,x,A_9,B_9", "g9,,x,y,A_9,B_9,C_9"])
def test_a_row_of_the_wrong_length_is_refused(tmp_path, row):
    (tmp_path / "t").write_text(annotated(ROARY[:2]).to_csv() + row)
    assert_refused(tmp_path / "t", "line 6", "'g9'")


@pytest.mark.parametrize(
    "stem", ["roary/wwood_gene_presence_absence.{}", "panaroo/gene_presence_absence.{}.gz"]
)
def test_the_public_csv_equals_its_rtab(public_data, stem):
    rtab = pd.read_csv(public_data / "formats" / stem.format("Rtab"), sep="\t", index_col=0)
    assert_reads(public_data / "formats" / stem.format("csv"), rtab)
