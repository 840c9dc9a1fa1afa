"""A FASTA assembly."""

from collections.abc import Iterable, Iterator

import numpy as np

from genoscale.errors import examples
from genoscale.formats.source import Source
from genoscale.jit import kernel
from genoscale.sequence.dna import BASE_CODES, NOT_A_BASE
from genoscale.sequence.index import MARGIN
from genoscale.text.stream import NEWLINE
from genoscale.words import load_word, lowest_bit, store_word

_ARROW, _COMMENT = b">;"
_SKIP, _FOREIGN = NOT_A_BASE + 1, NOT_A_BASE + 2
_CODES = np.where(BASE_CODES == NOT_A_BASE, _FOREIGN, BASE_CODES).astype(np.uint8)
_CODES[list(b"NRYSWKMBDHVXnryswkmbdhvx-.*?")] = NOT_A_BASE
_CODES[list(b"Uu")] = BASE_CODES[ord("T")]
_CODES[list(b" \t\n")] = _SKIP
_ONES, _CAPITALS = np.uint64(0x0101010101010101), np.uint64(0xDFDFDFDFDFDFDFDF)


def recognise(source: Source) -> bool:
    return next((line for line in source.records.values() if line[0] != ";"), "").startswith(">")


def bases(source: Source) -> Iterator[np.ndarray]:
    """The assembly as stretches of base codes. NOT_A_BASE starts each record, and stands for unknown bases."""
    if not recognise(source):
        raise source.error(min(source.records), "a FASTA file starts with '>'. Check --format.")
    n_bases = 0
    for chunk in source.text.chunks(min(source.records)):
        codes = np.empty(chunk.size + MARGIN, np.uint8)
        size, stop, n_records = _encode(chunk.data, chunk.size, codes)
        if stop < chunk.size:
            letter = chunk.text(stop, chunk.line_end(stop))[0]
            problem = f"{examples([letter])} is not a base. Give an assembly of DNA, not proteins or reads."
            raise source.error(chunk.line_number(stop), problem)
        n_bases += size - n_records
        yield codes[:size]
    if not n_bases:
        raise source.error(min(source.records), "the assembly has no sequence. Check the step that made it.")


def whole(sources: Iterable[Source]) -> np.ndarray:
    """The base codes of one sample's files, then a margin."""
    stretches = [codes for source in sources for codes in bases(source)]
    return np.concatenate([*stretches, np.full(MARGIN, NOT_A_BASE, np.uint8)])


@kernel
def _encode(data: np.ndarray, size: int, genome: np.ndarray) -> tuple[int, int, int]:
    """Fill `genome` with base codes. Returns their number, where reading stopped, and the records begun."""
    at = n = n_records = 0
    while at < size:
        # Eight letters at once: two bits of each give its code, and the code gives back the letter if it is a base.
        letters = load_word(data, at) & _CAPITALS
        codes = ((letters >> np.uint64(1)) ^ (letters >> np.uint64(2))) & (_ONES * np.uint64(3))
        low, high = codes & _ONES, (codes >> np.uint64(1)) & _ONES
        spelled = (
            _ONES * np.uint64(65) + low * np.uint64(2) + high * np.uint64(6) + (low & high) * np.uint64(11)
        )
        store_word(genome, n, codes)
        if letters == spelled:
            at, n = at + 8, n + 8
            continue
        plain = lowest_bit(letters ^ spelled) >> 3
        at, n = at + plain, n + plain
        code = _CODES[data[at]]
        if code <= NOT_A_BASE:
            genome[n] = code
            n += 1
        elif data[at] == _ARROW or data[at] == _COMMENT:
            if data[at] == _ARROW:
                genome[n] = NOT_A_BASE
                n, n_records = n + 1, n_records + 1
            while data[at] != NEWLINE:
                at += 1
        elif code == _FOREIGN:
            break
        at += 1
    return n, at, n_records
