"""What a matrix's features are. It is settled once, for all of them, and recorded in the store and the model."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

from genoscale.errors import GenoscaleError
from genoscale.sequence.dna import MIN_SEQUENCE, is_dna, reverse_complement

NAMES_JUDGED = 1000
_VARIANT = re.compile(r"(.+?):(\d+):([^:>]+)>(.+)")
_SHORTEST_KMER = 4  # three letters make codons, and the names of genes


@dataclass(frozen=True)
class Kind:
    """Plain labels, such as genes or taxa. A name stands for itself alone."""

    name: ClassVar[str] = "labels"

    def sequences(self, name: str) -> list[str]:
        """The DNA that a feature's name spells."""
        return []

    def spellings(self, name: str) -> list[str]:
        """The names under which another matrix may list the same feature."""
        return [name]

    def word_length(self, sequence: str) -> int:
        """A sequence is evidence through each of its words of this length."""
        return len(sequence)

    def middle_word(self, sequence: str) -> str:
        length = self.word_length(sequence)
        return sequence[(len(sequence) - length) // 2 :][:length]

    @property
    def complete_length(self) -> int | None:
        """The length of the sequences whose absence from a matrix of this kind is a measured zero."""
        return None

    def partial(self) -> Self:
        """The kind of a matrix from which features may have been left out."""
        return self

    def n_candidates(self, n_features: int) -> int:
        """How many different features a model is chosen from, as far as that is known."""
        return n_features

    def counted(self, n_features: int) -> str:
        return f"{n_features:,} features"

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, **asdict(self)}


@dataclass(frozen=True)
class Sequences(Kind):
    """DNA, on either strand. Unitig tables join the sequences that share a pattern with commas.

    Names below `shortest` letters are labels among them. With `k`, these are all the samples' canonical k-mers.

    >>> Sequences(4).sequences("GATTACA,TTAGGC"), Sequences(4).spellings("GATTACA"), Sequences(4).sequences("CAT")
    (['GATTACA', 'TTAGGC'], ['GATTACA', 'TGTAATC'], [])
    """

    name: ClassVar[str] = "sequences"
    shortest: int = MIN_SEQUENCE
    k: int | None = None

    def sequences(self, name: str) -> list[str]:
        parts = name.split(",")
        return parts if all(len(part) >= self.shortest and is_dna(part) for part in parts) else []

    def spellings(self, name: str) -> list[str]:
        strands = (strand for one in self.sequences(name) for strand in (one, reverse_complement(one)))
        return list(dict.fromkeys([name, *strands]))

    @property
    def complete_length(self) -> int | None:
        return self.k

    def partial(self) -> Self:
        return replace(self, k=None)


@dataclass(frozen=True)
class Segments(Sequences):
    """Runs of overlapping k-mers, of `shortest` bases each, that have the same count in every sample.

    With `k`, each of the samples' k-mers is in exactly one of them.
    """

    name: ClassVar[str] = "segments"
    n_kmers: int | None = None
    n_patterns: int | None = None

    def word_length(self, sequence: str) -> int:
        return min(self.shortest, len(sequence))

    def partial(self) -> Self:
        return replace(self, k=None, n_kmers=None, n_patterns=None)

    def n_candidates(self, n_features: int) -> int:
        return self.n_patterns or n_features

    def counted(self, n_features: int) -> str:
        if not self.n_kmers:
            return super().counted(n_features)
        return f"{n_features:,} segments ({self.n_kmers:,} {self.k}-mers, {self.n_patterns:,} patterns)"


class Variant(NamedTuple):
    """A feature's value is the number of copies of `alt`.

    >>> str(Variant.of("chr1:100:GTT>GAT").trimmed())
    'chr1:101:T>A'
    """

    contig: str
    position: int
    ref: str
    alt: str

    @classmethod
    def of(cls, name: str) -> "Variant":
        found = _VARIANT.fullmatch(name)
        return cls(found[1], int(found[2]), found[3], found[4]) if found else cls(name, 0, "", "")

    def __str__(self) -> str:
        return f"{self.contig}:{self.position}:{self.ref}>{self.alt}"

    def trimmed(self) -> "Variant":
        """Without the bases that both alleles have only because a longer one shared their record."""
        _, position, ref, alt = self
        while min(len(ref), len(alt)) > 1 and ref[-1] == alt[-1]:
            ref, alt = ref[:-1], alt[:-1]
        while min(len(ref), len(alt)) > 1 and ref[0] == alt[0]:
            position, ref, alt = position + 1, ref[1:], alt[1:]
        return Variant(self.contig, position, ref, alt)


def plain_contig(name: str) -> str:
    """What the spellings of a chromosome have in common."""
    return re.sub(r"^chr(?=[\dxym])", "", name.lower()).replace("mt", "m")


@dataclass(frozen=True)
class Variants(Kind):
    """Allele dosages, named as a `Variant`. With `against_reference`, a site that is not listed has its `ref`."""

    name: ClassVar[str] = "variants"
    ploidy: int = 1
    one_contig: bool = False
    against_reference: bool = True

    def counted(self, n_features: int) -> str:
        return f"{n_features:,} variants"


LABELS = Kind()
_KINDS = {kind.name: kind for kind in (Kind, Sequences, Segments, Variants)}


def kind_of(names: Sequence[str], from_counter: bool = False) -> Kind:
    """The kind of a matrix whose producer does not say, from its first names taken together.

    >>> [kind_of(names).name for names in (["CAT", "gyrA"], ["ATG", "TGA"], ["ACGT", "AACG"])]
    ['labels', 'labels', 'sequences']
    """
    names, short = names[:NAMES_JUDGED], Sequences(1 if from_counter else _SHORTEST_KMER)
    if len(names) and all(map(short.sequences, names)):
        return short
    return (
        Sequences()
        if 0 < len(names) <= 2 * sum(bool(Sequences().sequences(name)) for name in names)
        else LABELS
    )


def common_kind(kinds: Sequence[Kind]) -> Kind:
    """The kind of several matrices put together."""
    if len(set(kinds)) == 1:
        return kinds[0]
    if len(variants := [kind for kind in kinds if isinstance(kind, Variants)]) == len(kinds):
        if len(ploidies := {kind.ploidy for kind in variants} - {0}) > 1:
            raise GenoscaleError(
                f"The inputs differ in ploidy ({sorted(ploidies)}). Call them with the same settings."
            )
        each = (all(getattr(kind, name) for kind in variants) for name in ("one_contig", "against_reference"))
        return Variants(max(kind.ploidy for kind in variants), *each)
    shortest = [kind.shortest for kind in kinds if isinstance(kind, Sequences)]
    if not shortest:
        return LABELS
    return Sequences(min(shortest)) if len(shortest) == len(kinds) else Sequences()


def kind_from_json(entry: dict[str, Any]) -> Kind:
    return _KINDS[entry["name"]](**{key: value for key, value in entry.items() if key != "name"})
