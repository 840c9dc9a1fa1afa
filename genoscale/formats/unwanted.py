"""Leave out the rows that are no features: a counter's accounts, and all ranks of a taxonomy but one."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from genoscale.errors import GenoscaleError, examples
from genoscale.formats.producers import NOT_FEATURES
from genoscale.formats.source import Source
from genoscale.formats.top_rows import LINEAGE
from genoscale.sequence.dna import is_dna

Rows = Iterator[tuple[list[str], np.ndarray]]
RANKS = ("domain", "kingdom", "phylum", "class", "order", "family", "genus", "species", "strain")
_BY_LETTER = dict(zip("dkpcofgst", RANKS, strict=True))
_PREFIX = re.compile(r"([a-z])__")


def features_among(source: Source, names: list[str], ranks: list[str] | None = None) -> np.ndarray:
    """Which of all of a table's names are kept. `ranks` are Kraken's codes."""
    return _without_accounts(source, names) & _one_rank(source, names, ranks)


def only_features(source: Source, rows: Rows, ranks: list[str] | None) -> Rows:
    """A taxonomy is read whole, since its ranks are known only at its end. `ranks` fills as the rows are read."""
    for names, counts in rows:
        first = next((name for name in names[:3] if name not in NOT_FEATURES), "")
        if ranks is not None or source.options.rank or LINEAGE.match(first):
            rest = list(rows)
            names, counts = (
                [*names, *(name for own, _ in rest for name in own)],
                np.vstack([counts, *(own for _, own in rest)]),
            )
            kept = features_among(source, names, ranks)
        elif is_dna(first) or (
            NOT_FEATURES.isdisjoint(names) and not any("|" in name for name in names[:9] + names[-9:])
        ):
            yield names, counts
            continue
        else:
            kept = _without_accounts(source, names)
        yield [name for name, own in zip(names, kept, strict=True) if own], counts[kept]


def _without_accounts(source: Source, names: list[str]) -> np.ndarray:
    # HUMAnN divides its accounts among species too, and old HTSeq wrote no underscores.
    accounts = NOT_FEATURES | {"ambiguous"} if "no_feature" in names else NOT_FEATURES
    kept = np.array([name.partition("|")[0] not in accounts for name in names], bool)
    if dropped := [name for name, own in zip(names, kept, strict=True) if not own]:
        source.notes.append(
            f"Left out {examples(dropped, 5)}, which count unassigned reads and are no features."
        )
    return kept


def _one_rank(source: Source, names: list[str], codes: list[str] | None) -> np.ndarray:
    """Parents hold their children's counts again. By default the lowest rank down to the species is kept."""
    wanted, known = (source.options.rank or "").lower(), set(names)
    if codes is not None:
        ranks = [_BY_LETTER.get(code.lower(), "") for code in codes]
    elif wanted or any(LINEAGE.match(name) and name.rpartition("|")[0] in known for name in names):
        ranks = [_rank(name) for name in names]
    else:
        return np.ones(len(names), bool)
    counts = Counter(filter(None, ranks))
    present = [rank for rank in RANKS if rank in counts]
    usual = [rank for rank in present if rank != "strain"] or present
    if not (chosen := [rank for rank in present if rank.startswith(wanted)][:1] if wanted else usual[-1:]):
        raise GenoscaleError(
            f"{source.path} has no rank {wanted or 'species'!r}. It has {examples(present, 9) or 'no taxonomy'}."
        )
    if len(present) > 1:
        source.notes.append(
            f"The taxa are of several ranks, so only the {chosen[0]} level is kept. Choose another with --rank."
        )
    return np.array(ranks) == chosen[0]


def _rank(name: str) -> str:
    levels = re.split(r"[|;] ?", name)
    if found := _PREFIX.match(levels[-1]):
        return _BY_LETTER.get(found[1], "")
    return RANKS[min(len(levels), len(RANKS) - 1)] if LINEAGE.match(name) else ""
