"""Feed damaged files to the compiled parsers. Run with NUMBA_BOUNDSCHECK=1, as `test_fuzz` does.

Each file must be refused with a message, or be read exactly as plain Python reads it.
"""

import random
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from genoscale.errors import GenoscaleError
from genoscale.formats import dumps, fasta
from genoscale.formats.source import Source
from genoscale.sequence.kmers import decode
from genoscale.sequence.probes import Probes
from genoscale.settings.reading import Reading
from genoscale.text import stream
from tests.formats import plain
from tests.formats.helpers import assert_same, streamed

INSERTS = [
    *'0129 \t\n\r,;:|>".e-+ACGTNa_\x01\x7f',
    "é",
    "\r\n",
    "300",
    "9" * 17,
    "e400",
    " | ",
    '""',
    "x" * 9,
]
WANTED = ["A", "ACG", "ACGT", "GATTACAGA", "ACGTACGTACGTAC", "GATTACA" * 5]


def damaged(rng, content):
    for _ in range(rng.randrange(4)):
        at = rng.randrange(len(content) + 1)
        content = content[:at] + rng.choice(["", *INSERTS]) + content[at + rng.choice([0, 0, 1, 1, 5, 999]) :]
    return content


def table(rng, path):
    separator, width = rng.choice(",\t; "), rng.choice([1, 4, 5, 11, 20])
    cells = rng.choice(
        [["0", "1"], ["0", "1", "25", "3.0"], ["7", "1e3", "-0.25", "0.12345678901234567", '"4"']]
    )
    body = damaged(
        rng, "".join(separator.join([f"g{i}", *rng.choices(cells, k=width)]) + "\n" for i in range(4))
    )
    header = separator.join(["gene", *(f"s{i}" for i in range(width))])
    path.write_bytes(f"{header}\n{body}".encode())
    found = streamed(path, format="table", separator=separator, decimal=".", skip_lines=0)
    assert (list(found.index), found.to_numpy().tolist()) == plain.table_rows(body, separator, width)


def fsm_lite(rng, path):
    samples = ["a", "b:1", "1234567", "12345678", "sample_000000001"]
    lines = (
        " ".join(f"{name}:{rng.choice([1, 2, 255])}" for name in rng.sample(samples, 3)) for _ in range(4)
    )
    content = damaged(rng, "".join(f"ACG | {line}\n" for line in lines))
    path.write_bytes(content.encode())
    assert_same(streamed(path, format="fsm-lite"), plain.fsm_lite(content))


def dump(rng, path):
    k, form = rng.choice([1, 5, 32, 33, 70]), rng.choice(["{0}\t{1}\n", "{0} {1}\n", ">{1}\n{0}\n"])
    lines = (form.format("".join(rng.choices("ACGT", k=k)), rng.choice([1, 300])) for _ in range(4))
    content, found = damaged(rng, "".join(lines)), Counter()
    path.write_bytes(content.encode())
    with Source(path, Reading()) as source:
        for kmers in dumps.read(source):
            for kmer, tally in zip(decode(kmers.keys, kmers.k), kmers.tallies.tolist(), strict=True):
                found[kmer] += tally // 2
    assert found == plain.dump(content)


def assembly(rng, path):
    content = damaged(rng, ">a\n" + "GATTACA" * 3 + "\n" + "GATTACA" * 3 + "\n>b\nACGTACGTAC\nGTACGTACGT\n")
    path.write_bytes(content.encode())
    with Source(path, Reading()) as source:
        found, _ = Probes(WANTED).count(fasta.bases(source))
    bare = re.sub(r"[>;][^\r\n]*", lambda header: "N" * (header[0][0] == ">"), content)
    assert found.tolist() == [plain.occurrences([re.sub(r"\s", "", bare)], name) for name in WANTED]


def main(rounds):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input")
        for check in (table, fsm_lite, dump, assembly):
            accepted = 0
            for seed in range(rounds):
                rng = random.Random(seed)
                stream.CHUNK_BYTES = rng.choice([4, 17, 64, 4096])
                try:
                    check(rng, path)
                    accepted += 1
                except GenoscaleError:
                    pass
                except Exception as error:
                    raise AssertionError(f"{check.__name__}, seed {seed}: {path.read_bytes()!r}") from error
            assert 0.25 * rounds < accepted < 0.9 * rounds, (check.__name__, accepted)


if __name__ == "__main__":
    main(int(sys.argv[1]))
