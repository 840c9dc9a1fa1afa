"""The inputs of a conversion, checked as far as that is cheap, with assemblies in batches."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from genoscale import __version__
from genoscale.conversion.assemblies import DEFAULT_K, Batch, in_batches
from genoscale.errors import GenoscaleError
from genoscale.formats import arrays, registry
from genoscale.formats.inputs import SampleFiles, files_read
from genoscale.formats.location import Location
from genoscale.formats.pieces import check_sample_count
from genoscale.formats.source import is_pipe, sample_name
from genoscale.kinds import Kind
from genoscale.settings.reading import Reading
from genoscale.store.opening import open_zarr
from genoscale.store.reading import Store


@dataclass(frozen=True)
class Input:
    """A path, a batch of assemblies, a store or an array. Its `key` changes whenever its content may have."""

    value: Any
    label: str
    key: str
    is_file: bool = False  # and so can be read again, and by any worker
    is_zarr: bool = False
    sample: str = ""  # if it turns out to be a dump

    @property
    def size(self) -> int:
        """How many of the user's inputs it stands for."""
        return len(self.value.genomes) if isinstance(self.value, Batch) else 1

    @classmethod
    def of(cls, value: Any, options: Reading) -> "Input":
        if isinstance(value, Location):
            opened = open_zarr(value, options)
            key = opened.fingerprint if isinstance(opened, Store) else os.urandom(16).hex()
            return cls(opened, str(value), key, is_zarr=True)
        if isinstance(value, Batch):
            first, files = value.genomes[0], [path for genome in value.genomes for path in genome.paths]
            label = f"the assemblies ({first}, ...)" if value.genomes[1:] else str(first)
            return cls(value, label, _key(files, options, value), is_file=True)
        sample = ""
        if isinstance(value, SampleFiles):
            if value.paths[1:]:
                raise GenoscaleError(
                    f"The sample {value.sample!r} has several dumps. Count its files together."
                )
            value, sample = value.paths[0], value.sample
        if not isinstance(value, Path):
            return cls(value, arrays.describe(value), os.urandom(16).hex())
        key = os.urandom(16).hex() if is_pipe(value) else _key(files_read(value, options), options)
        return cls(value, str(value), key, is_file=not is_pipe(value), sample=sample or sample_name(value))


def _key(files: list[Path], *settings: Any) -> str:
    try:
        states = [(str(file.absolute()), file.stat()) for file in files]
    except OSError as error:
        raise GenoscaleError(f"Cannot read {error.filename}: {error.strerror}. Check the path.") from None
    times = [(name, state.st_size, state.st_mtime_ns, state.st_ctime_ns) for name, state in states]
    return hashlib.blake2b(repr((__version__, settings, times)).encode(), digest_size=16).hexdigest()


def plan(items: list[Any], options: Reading, old: list[Input]) -> list[Input]:
    """The assemblies come after the other inputs. Their k is that of a store that they join, unless it is given."""
    genomes = list(filter(_is_genome, items))
    others = [Input.of(item, options) for item in items if not _is_genome(item)]
    check_sample_count(len(genomes), "The input")
    _check_names({}, genomes)
    for genome in genomes:
        for path in genome.paths:
            registry.check_start(path, options)
    lengths = (one.value.kind.complete_length for one in (*old, *others) if isinstance(one.value, Store))
    k = options.k or next(lengths, None) or DEFAULT_K
    return others + [Input.of(Batch(tuple(genomes[part]), k), options) for part in in_batches(len(genomes))]


def _is_genome(item: Any) -> bool:
    return isinstance(item, SampleFiles) and item.format != registry.DUMP


def check_joining(inputs: list[Input]) -> None:
    """Before any assembly is read: can they join the stores among the inputs?"""
    if batches := [one.value for one in inputs if isinstance(one.value, Batch)]:
        for one in inputs:
            if isinstance(one.value, Store):
                check_complete(one.label, one.value.kind, batches[0].k)
                genomes = [genome for batch in batches for genome in batch.genomes]
                _check_names(dict.fromkeys(one.value.samples, one.label), genomes)


def _check_names(owners: dict[str, object], genomes: list[SampleFiles]) -> None:
    for genome in genomes:
        if (first := owners.setdefault(genome.sample, genome)) is not genome:
            raise GenoscaleError(
                f"{first} and {genome} both have the sample {genome.sample!r}. "
                "Rename or omit one, or give a list file with a name and a path on each line."
            )


def check_complete(label: str, kind: Kind, k: int | None) -> None:
    if not kind.complete_length:
        raise GenoscaleError(
            f"{label} does not list every k-mer of its samples, so it cannot be joined with assemblies. "
            "Convert the assemblies of its samples instead."
        )
    if k not in (None, kind.complete_length):
        raise GenoscaleError(
            f"{label} holds {kind.complete_length}-mers, so assemblies cannot join it with -k {k}."
        )
