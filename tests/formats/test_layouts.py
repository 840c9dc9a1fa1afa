"""Each producer's layout of the same two genes and two samples."""

import json

import h5py
import numpy as np
import pandas as pd
import pytest

import genoscale as gs
from tests.formats.helpers import assert_reads, assert_refused, assert_same, converted, save

COUNTS = pd.DataFrame([[5, 0], [7, 9]], ["g1", "g2"], ["a", "b"])
ONE_SAMPLE = {
    "with a header": "gene_id\tcount\ng1\t{}\ng2\t{}\n",
    "HTSeq": "g1\t{}\ng2\t{}\n__no_feature\t900\n__ambiguous\t3\n",
    "STAR": "N_unmapped\t9\t9\t9\nN_noFeature\t8\t1\t2\ng1\t{}\t1\t1\ng2\t{}\t2\t2\n",
    "salmon": "Name\tLength\tEffectiveLength\tTPM\tNumReads\ng1\t90\t8\t0.5\t{}\ng2\t80\t7\t0.1\t{}\n",
    "kallisto": "target_id\tlength\teff_length\test_counts\ttpm\ng1\t90\t8\t{}\t0.5\ng2\t80\t7\t{}\t0.1\n",
    "RSEM": "gene_id\ttranscript_id(s)\tlength\teffective_length\texpected_count\tTPM\n"
    "g1\tt1,t2\t9\t8\t{}\t1\ng2\tt3\t9\t8\t{}\t2\n",
    "Bracken": "name\ttaxonomy_id\ttaxonomy_lvl\tkraken_assigned_reads\tadded_reads\tnew_est_reads\tfraction\n"
    "g1\t11\tS\t1\t1\t{}\t0.1\ng2\t12\tS\t1\t1\t{}\t0.9\n",
    "Kraken": " 10.00\t4\t4\tU\t0\tunclassified\n 90.00\t30\t0\tR\t1\troot\n 90.00\t30\t1\tG\t5\t  genus\n"
    " 40.00\t{}\t1\tS\t6\t    g1\n 50.00\t{}\t1\tS\t7\t    g2\n",
}
COMBINED = {
    "mothur": "label\tGroup\tnumOtus\tg1\tg2\n0.03\ta\t2\t5\t7\n0.03\tb\t2\t0\t9\n",
    "mothur's counts": "Representative_Sequence\ttotal\ta\tb\ng1\t5\t5\t0\ng2\t16\t7\t9\n",
    "GCT": "#1.2\n2\t2\nName\tDescription\ta\tb\ng1\tx\t5\t0\ng2\ty\t7\t9\n",
    "GCT 1.3": "#1.3\n2\t2\t1\t1\nid\tsize\ta\tb\ndose\tna\t1\t2\ng1\t44\t5\t0\ng2\t55\t7\t9\n",
    "Bracken": "name\ttaxonomy_id\ttaxonomy_lvl\ta_num\ta_frac\tb_num\tb_frac\n"
    "g1\t1\tS\t5\t.4\t0\t0\ng2\t2\tS\t7\t.6\t9\t1\n",
    "HUMAnN": "# Pathway\ta\tb\nUNMAPPED\t90\t80\ng1\t5\t0\nUNINTEGRATED|g__A.s__B\t5\t0\ng2\t7\t9\n",
    "long": "sample,gene,count\na,g1,5\na,g2,7\nb,g2,9\n",
    "PCL": "ID\ta\tb\nstatus\tcase\tcontrol\nage\t40\t51\ng1\t5\t0\ng2\t7\t9\n",
    "LEfSe": "class\tsick\tsick\nsubject_id\ta\tb\ng1\t5\t0\ng2\t7\t9\n",
    "GEO": '!Sample_characteristics_ch1\t"status: case"\t"status: control"\n!series_matrix_table_begin\n'
    '"ID_REF"\t"a"\t"b"\n"g1"\t5\t0\n"g2"\t7\t9\n!series_matrix_table_end\n',
    "BIOM": json.dumps(
        {
            "format": "Biological Observation Matrix 1.0.0",
            "matrix_type": "sparse",
            "shape": [2, 2],
            "rows": [{"id": "g1"}, {"id": "g2"}],
            "columns": [{"id": "a"}, {"id": "b"}],
            "data": [[0, 0, 5], [1, 0, 7], [1, 1, 9]],
        }
    ),
}
MARKS = {
    "ABRicate": "#FILE\tNUM_FOUND\tg1\tg2\na\t2\t100.00\t98.1;77.0\nb\t1\t.\t99.00\n",
    "AMRFinderPlus": "Name\tProtein id\tContig id\tElement symbol\n"
    "a\tp\tc\tg1\na\tq\tc\tg2\na\tr\td\tg2\nb\tp\tc\tg2\n",
    "PIRATE": "allele_name\tgene_family\tthreshold\tcluster_order\ta\tb\n"
    "x\tg1\t50\t1\ta_1\t\ny\tg2\t50\t2\ta_2\tb_1;b_2\n",
}


@pytest.mark.parametrize("producer", ONE_SAMPLE)
def test_a_file_for_each_sample(tmp_path, producer):
    for sample, counts in COUNTS.items():
        save(tmp_path / f"{sample}.tsv", ONE_SAMPLE[producer].format(*counts))
    save(tmp_path / "a.tsv.summary", "Status\ta.bam\nAssigned\t12\nUnassigned_Unmapped\t3\n")
    assert_same(converted(tmp_path), COUNTS)


def test_files_of_one_name_are_named_by_their_folders(tmp_path):
    files = [
        save(tmp_path / name / "quant.sf", ONE_SAMPLE["salmon"].format(*COUNTS[name])) for name in COUNTS
    ]
    assert_same(converted(files), COUNTS)
    assert_same(converted(tmp_path), COUNTS)


@pytest.mark.parametrize("producer", COMBINED)
def test_combined_tables(tmp_path, producer):
    assert_reads(save(tmp_path / "table", COMBINED[producer]), COUNTS)


@pytest.mark.parametrize("producer", MARKS)
def test_tables_of_presence(tmp_path, producer):
    assert_reads(save(tmp_path / "table", MARKS[producer]), COUNTS.clip(upper=1))


@pytest.mark.parametrize("producer", ["PCL", "GEO"])
def test_rows_of_metadata_become_variables(tmp_path, producer):
    gs.convert(save(tmp_path / "table", COMBINED[producer]), tmp_path / "store")
    assert list(gs.open(tmp_path / "store").status.values) == ["case", "control"]


def test_one_rank_of_a_taxonomy_is_kept(tmp_path):
    genus = "k__Bacteria|g__A"
    rows = {"k__Bacteria": (12, 9), genus: (12, 9), f"{genus}|s__x": (5, 0), f"{genus}|s__y": (7, 9)}
    rows[f"{genus}|s__y|t__1"] = (7, 9)
    path = save(
        tmp_path / "t",
        "#mpa_v30\nclade_name\ta\tb\n" + "".join(f"{n}\t{a}\t{b}\n" for n, (a, b) in rows.items()),
    )
    assert_same(converted(path), COUNTS.set_axis([f"{genus}|s__x", f"{genus}|s__y"]))
    assert_same(converted(path, rank="genus"), COUNTS.sum().to_frame(genus).T)


def test_a_workbook_and_biom_as_hdf5(tmp_path):
    COUNTS.to_excel(tmp_path / "t.xlsx")
    assert_reads(tmp_path / "t.xlsx", COUNTS)
    with h5py.File(tmp_path / "t.biom", "w") as file:
        file.attrs["shape"] = 2, 2
        for axis, ids, indices, indptr in (
            ("observation", COUNTS.index, [0, 0, 1], [0, 1, 3]),
            ("sample", COUNTS.columns, [0, 1, 1], [0, 2, 3]),
        ):
            file[f"{axis}/ids"] = list(ids)
            for name, values in {"data": [5.0, 7.0, 9.0], "indices": indices, "indptr": indptr}.items():
                file[f"{axis}/matrix/{name}"] = np.array(values)
    assert_reads(tmp_path / "t.biom", COUNTS)


@pytest.mark.parametrize("n", [2, 700])
def test_combined_kraken_reports_are_named_by_their_files(tmp_path, n):
    lines = [
        f"#Number of Samples: {n}",
        "#Total Number of Reads: 9",
        *(f"#{i + 1}\treports/x{i}.txt" for i in range(n)),
    ]
    lines += [
        "#perc\ttot_all\ttot_lvl"
        + "".join(f"\t{i + 1}_all\t{i + 1}_lvl" for i in range(n))
        + "\tlvl_type\ttaxid\tname"
    ]
    lines += [
        "9.0\t9\t1" + f"\t{count}\t1" * n + rest
        for count, rest in ((8, "\tR\t1\troot"), (5, "\tS\t2\t  E. coli"))
    ]
    assert_same(
        converted(save(tmp_path / "t", "\n".join(lines))),
        pd.DataFrame(5, ["E. coli"], [f"x{i}" for i in range(n)]),
    )


@pytest.mark.parametrize("cell", ["NA", "#DIV/0!", "inf", ""])
def test_a_damaged_first_count_is_no_header(tmp_path, cell):
    assert_refused(save(tmp_path / "t", ONE_SAMPLE["HTSeq"].format(cell, 7)), "line 1")


@pytest.mark.parametrize("producer", ["ABRicate", "PIRATE"])
def test_a_column_of_words_is_not_taken_for_presence(tmp_path, producer):
    lines = zip(MARKS[producer].splitlines(), ["note", "check this", "fine"], strict=True)
    path = save(tmp_path / "marks.tsv", "".join(f"{line}\t{note}\n" for line, note in lines))
    assert_refused(path, "'note' looks like an annotation")
    assert_same(converted(path, drop_columns="note"), (COUNTS > 0).astype(int))


def test_a_first_row_with_words_for_its_count_is_not_taken_for_a_header(tmp_path):
    assert_refused(save(tmp_path / "a.txt", "g1\tlots\ng2\t7\ng3\t1\n"), "line 1", "'lots' is not a number")
