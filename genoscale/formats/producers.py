"""How other programs lay their tables out. A new producer is one entry here."""

import re
from dataclasses import dataclass

from genoscale.formats.source import Source
from genoscale.text.separators import split

_GLANCE = 4000  # characters of a header that tell its producer


@dataclass(frozen=True)
class Producer:
    """Patterns ignore case. `sign` matches the start of the header, with tabs between its labels.

    The others match whole labels: the column of the rows' `names`, or else the first; the columns of `values`, with
    a group for the name that each stands for; and the column that gives each row's `rank`.
    """

    title: str
    sign: str
    names: str | None = None
    values: str = "(.*)"
    # The labels up to this one are annotations, whatever they are.
    last_annotation: str | None = None
    rank: str | None = None
    by_sample: bool = False
    # Each file is a sample, whose values are in the first column that matches.
    one_sample: bool = False
    # For a file without a header.
    labels: tuple[str, ...] = ()
    # Samples may only be numbered, with a comment `#number<tab>file` for each above the header.
    files_above: bool = False
    # A cell only marks presence.
    marks: bool = False
    # Each row is one entry, and this is its sample. Without the column, that is the file.
    long: str | None = None
    # What it does not list, it did not find.
    lists_present: bool = False

    def column(self, pattern: str | None, labels: list[str]) -> int | None:
        found = (
            i for i, label in enumerate(labels) if pattern and re.fullmatch(pattern, label, re.IGNORECASE)
        )
        return next(found, None)


_SAMPLE, _FEATURE = (
    r"(?:sample|isolate|genome|strain)[ _.]?(?:id|name)?",
    r"(?:gene|feature|otu|asv|taxon)[ _.]?(?:id|name)?",
)
_VALUE = r"(counts?|value|abundance|reads|n)"
RUN_SUMMARY = Producer("featureCounts' summary", r"Status\t")
ANY, GCT = Producer("a table", ""), Producer("GCT", "")
HTSEQ = Producer("HTSeq", "", values="(count)", one_sample=True, labels=("name", "count"))
PRODUCERS = (
    Producer("featureCounts", r"[^\t]*\tChr\tStart\tEnd\tStrand\tLength\t", last_annotation="Length"),
    Producer(
        "STAR",
        r"N_unmapped(\t\d+){3}$",
        values="(unstranded)",
        one_sample=True,
        labels=("name", "unstranded", "first", "second"),
    ),
    Producer("counts of one sample", r"[^\t]*\t((raw|read|num)[ _.]?)?(counts?|reads)$", one_sample=True),
    Producer("salmon", r"Name\tLength\tEffectiveLength\tTPM\tNumReads", values="(NumReads)", one_sample=True),
    Producer(
        "kallisto", r"target_id\tlength\teff_length\test_counts", values="(est_counts)", one_sample=True
    ),
    Producer(
        "RSEM",
        r"\w+_id\t[^\t]+\tlength\teffective_length\texpected_count",
        values="(expected_count)",
        one_sample=True,
    ),
    Producer(
        "Bracken",
        r"name\ttaxonomy_id\ttaxonomy_lvl\tkraken_assigned",
        values="(new_est_reads)",
        one_sample=True,
        lists_present=True,
    ),
    Producer(
        "Bracken", r"name\ttaxonomy_id\ttaxonomy_lvl\t", values="(?!total_num$)(.*)_num", lists_present=True
    ),
    Producer(
        "Kraken",
        r" *\d+\.\d\d\t\d+\t\d+\t[UR]\t[01]\t",
        names="name",
        values="(clade)",
        rank="rank",
        one_sample=True,
        labels=("percent", "clade", "own", "rank", "taxid", "name"),
        lists_present=True,
    ),
    Producer(
        "KrakenTools",
        r"#perc\ttot_all\ttot_lvl\t",
        names="name",
        values="(?!tot_all$)(.*)_all",
        rank="lvl_type|rank",
        files_above=True,
        lists_present=True,
    ),
    Producer(
        "MetaPhlAn",
        r"#clade_name\t(NCBI_tax_id|clade_taxid)\trelative_abundance",
        values="(relative_abundance)",
        one_sample=True,
        lists_present=True,
    ),
    Producer("MetaPhlAn", r"#?clade_name\t", lists_present=True),
    Producer("HUMAnN", r"# ?(Pathway|Gene Family)\t", lists_present=True),
    Producer(
        "mothur",
        r"label\tGroup\tnum(Otu|ASV)s\t",
        names="Group",
        last_annotation="num(Otu|ASV)s",
        by_sample=True,
    ),
    Producer("mothur", r"Representative_Sequence\ttotal\t", last_annotation="total"),
    Producer("DADA2", r"([^\t]*\t)?[ACGT]{50,}\t[ACGT]{50,}", by_sample=True, lists_present=True),
    Producer("QIIME 2", r"index\t(Unassigned[^\t]*\t)?([dk]_|D_0_)_", by_sample=True, lists_present=True),
    Producer("GEO", r"ID_REF\t"),
    Producer(
        "PIRATE",
        r"allele_name\tgene_family\t",
        names="gene_family",
        last_annotation=r"cluster_order|average_length\(bp\)",
        marks=True,
    ),
    Producer(
        "ABRicate",
        r"#FILE\tNUM_FOUND",
        last_annotation="NUM_FOUND",
        by_sample=True,
        marks=True,
        lists_present=True,
    ),
    Producer(
        "ABRicate",
        r"#FILE\tSEQUENCE\tSTART\tEND\t",
        names="GENE",
        long="#FILE",
        marks=True,
        lists_present=True,
    ),
    Producer(
        "AMRFinderPlus",
        r"(Name\t)?Protein id(entifier)?\t(.*\t)?(Gene|Element) symbol\b",
        names="(Gene|Element) symbol",
        long="Name",
        marks=True,
        lists_present=True,
    ),
    Producer(
        "a long table",
        rf"({_SAMPLE}\t{_FEATURE}|{_FEATURE}\t{_SAMPLE})\t{_VALUE}$",
        names=_FEATURE,
        values=_VALUE,
        long=_SAMPLE,
        lists_present=True,
    ),
)
# Columns that describe a feature, in any table whose rows are features.
ANNOTATIONS = re.compile(
    r"taxonomy|consensus ?lineage|description|(gene|transcript|external_gene)[ _.]?(name|symbol|type|biotype)s?|symbol"
    r"|transcript_id\(s\)|ncbi_tax_id|clade_taxid|kingdom|phylum|class|order|family|genus|species|gweight",
    re.IGNORECASE,
)
# Rows in which a counter accounts for the reads that it could not assign.
NOT_FEATURES = frozenset(
    [
        *(
            f"{mark}{name}"
            for mark in ("", "__")
            for name in ("no_feature", "too_low_aQual", "not_aligned", "alignment_not_unique")
        ),
        *("__ambiguous", "N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"),
        *("UNMAPPED", "READS_UNMAPPED", "UNINTEGRATED", "UNGROUPED", "UNKNOWN", "UNCLASSIFIED"),
    ]
)
_SIGNS = [(one, re.compile(one.sign, re.IGNORECASE)) for one in PRODUCERS]


def find_producer(source: Source) -> tuple[Producer, int, str] | None:
    """With the line of its header, and its separator."""
    lines = list(source.head.items())
    if len(lines) > 2 and re.fullmatch(r"#1\.[23]\s*", lines[0][1]) and "\t" in lines[2][1]:
        return GCT, lines[2][0], "\t"
    n_comments = next((i for i, (_, line) in enumerate(lines) if line[0] not in "#!"), len(lines))
    for index, (number, line) in enumerate(lines):
        if index > n_comments + 4 or (0 < index < n_comments - 2):
            continue
        start = line[:_GLANCE]
        separator = source.options.separator or max("\t,; ", key=lambda mark: mark in start)
        if separator == "," and start.count(";") > start.count(",") and not re.search(r";\w?__", start):
            separator = ";"
        header = "\t".join(split(start, separator))
        if header.startswith("Status\t") and "".join(
            line for _, line in lines[index + 1 : index + 2]
        ).startswith("Assigned"):
            return RUN_SUMMARY, number, separator
        if producer := next((one for one, sign in _SIGNS if sign.match(header)), None):
            return producer, number, separator
    return None
