"""The examples in the manual run, in order, in the folder that the demo writes."""

import gzip
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from genoscale.api.demo import run_demo
from genoscale.cli import main
from tests.formats.helpers import save
from tests.formats.test_genotypes import vcf

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
pytestmark = pytest.mark.xdist_group("docs")


def examples(page, languages="python|sh"):
    """Python blocks, and the genoscale commands of `sh` blocks. `console` blocks need the reader's own files."""
    for language, code in re.findall(
        rf"^```({languages})\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    ):
        if language == "python":
            yield code
        else:
            commands = [shlex.split(line, comments=True) for line in code.replace("\\\n", " ").splitlines()]
            yield from (words[1:] for words in commands if words[:1] == ["genoscale"])


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    run_demo(folder := tmp_path_factory.mktemp("demo"))
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=lambda page: page.name)
def test_examples_run(page, demo, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(demo, tmp_path / "demo"))
    names = {"__name__": "__main__"}
    for example in examples(page):
        if isinstance(example, str):
            exec(compile(example, page.name, "exec"), names)
        else:
            with pytest.raises(SystemExit, match=r"^0$"):
                main(example)


def test_the_walkthroughs_tables_and_variants_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, samples = np.random.default_rng(0), [f"s{i}" for i in range(80)]
    y, lineage = np.arange(80) // 8 % 2, np.arange(80) % 8
    labels = np.where(y, "R", "S")
    metadata = {"sample": samples, "diagnosis": labels, "isoniazid": labels, "subject": np.arange(80) // 2}
    pd.DataFrame(metadata).to_csv("metadata.csv", index=False)
    counts = rng.poisson(30, (40, 80))
    counts[0] += 300 * y
    for name in ("otu_table.tsv", "new_table.tsv"):
        pd.DataFrame(counts, columns=samples).rename("Otu{}".format).to_csv(name, sep="\t")
    alleles = [y, *(rng.integers(2, size=(200, 8))[:, lineage])]
    records = [("chr", 3 * i + 1, "A", "C", map(str, own)) for i, own in enumerate(alleles)]
    text = vcf(tmp_path / "plain.vcf", samples, records).read_bytes()
    for name in ("calls.vcf.gz", "new.vcf.gz"):
        save(tmp_path / name, gzip.compress(text))
    save(tmp_path / "H37Rv.fa", f">chr\n{'ATG' * 300}TAA\n")
    save(tmp_path / "H37Rv.gff", "##gff-version 3\nchr\t.\tCDS\t1\t903\t.\t+\t0\tID=a;gene=katG\n")
    commands = list(examples(ROOT / "docs/walkthrough.md", "console"))
    assert [words[0] for words in commands] == ["convert", "fit", "predict"] * 2
    for words in commands:
        with pytest.raises(SystemExit, match=r"^0$"):
            main([*words, "--overwrite"])
        if words[0] == "predict":
            assert pd.read_table("calls.tsv").prediction.tolist() == labels.tolist()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
