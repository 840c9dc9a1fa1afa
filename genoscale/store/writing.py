"""Write a store: its shards in any order and in parallel, then the schema that makes it complete."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from genoscale.kinds import Kind
from genoscale.store import codecs, packed, schema
from genoscale.store.layout import FIRST_TILE, NAMES, PRESENCE, REPEATS, Layout
from genoscale.store.profile import Profile

if TYPE_CHECKING:
    import pandas as pd

# From a block's index to its names, and its counts as features by samples.
BlockMaker = Callable[[int], tuple[Sequence[str] | np.ndarray, np.ndarray]]
_ABSENT = 2**64 - 1


@dataclass(frozen=True)
class Receipt:
    checksums: list[list[int]]
    profile: Profile


def write_shard(root: Path, layout: Layout, blocks: range, make: BlockMaker) -> Receipt:
    """Write every chunk of a shard's blocks, holding one block at a time."""
    checksums, profiles = [], list[Profile]()
    extents = np.full((2, layout.shard_blocks, 2), _ABSENT, np.uint64)
    with ExitStack() as stack:
        shards = [
            stack.enter_context(_created(root / layout.keys(blocks[0])[part])) for part in (PRESENCE, REPEATS)
        ]
        for file in shards:
            file.seek(codecs.shard_index_size(layout.shard_blocks))
        for place, block in enumerate(blocks):
            names, counts = make(block)
            payloads = _encoded(layout, block, names, counts := np.ascontiguousarray(counts))
            sums = list(map(codecs.checksum, payloads))
            for part, key in enumerate(layout.keys(block)):
                chunk = [payloads[part], codecs.trailer(sums[part])]
                if part == NAMES or part >= FIRST_TILE:
                    with _created(root / key) as file:
                        file.writelines(chunk)
                else:
                    extents[part - PRESENCE, place] = shards[part - PRESENCE].tell(), sum(map(len, chunk))
                    shards[part - PRESENCE].writelines(chunk)
            checksums.append(sums)
            profiles = [Profile.joined([*profiles, Profile.of(counts)])]
            del names, counts, payloads
        for file, own in zip(shards, extents, strict=True):
            file.seek(0)
            file.write(codecs.shard_index(own))
    return Receipt(checksums, profiles[0])


def finish(
    root: Path,
    layout: Layout,
    samples: Sequence[str],
    kind: Kind,
    receipts: Sequence[Receipt],
    variables: "pd.DataFrame | None" = None,
    attributes: Mapping[str, Any] | None = None,
) -> None:
    checksums = np.array([row for receipt in receipts for row in receipt.checksums], "<u4")
    if len(checksums) != layout.n_blocks or len(samples) != layout.n_samples:
        raise ValueError(f"{len(checksums)} blocks and {len(samples)} samples do not fit {layout}")
    profile = Profile.joined(receipt.profile for receipt in receipts)
    schema.create(
        root, layout, list(map(str, samples)), kind, checksums, profile, variables, attributes or {}
    )


def _encoded(
    layout: Layout, block: int, names: Sequence[str] | np.ndarray, counts: np.ndarray
) -> list[bytes]:
    start, stop = layout.span(block)
    if counts.shape != (stop - start, layout.n_samples) or counts.dtype != layout.dtype:
        raise ValueError(f"block {block} is {counts.dtype}{counts.shape}, which does not fit {layout}")
    if len(names) != len(counts):
        raise ValueError(f"block {block} has {len(names)} names for {len(counts)} features")
    rows = layout.chunk_features
    return [
        codecs.encode_text(names, rows),
        codecs.BITS.encode(_padded(packed.pack_bits(counts), rows, packed.n_words(layout.n_samples))),
        packed.encode_repeats(counts, layout),
        *(
            codecs.COUNTS.encode(_padded(counts[:, tile], rows, layout.chunk_samples))
            for tile in layout.tiles
        ),
    ]


def _padded(values: np.ndarray, height: int, width: int) -> np.ndarray:
    rows, columns = height - values.shape[0], width - values.shape[1]
    return np.pad(values, [(0, rows), (0, columns)]) if rows or columns else np.ascontiguousarray(values)


def _created(path: Path) -> IO[bytes]:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("wb")
