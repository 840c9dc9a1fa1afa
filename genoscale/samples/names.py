"""Match sample names that differ only by a folder or an ending that all share, or by R's rewriting."""

import os
import re
from collections.abc import Collection, Iterator, Sequence

_BOUNDARY = re.compile(r"[._/ -]")
_MOST_ENDINGS = 6


def respelled(theirs: Sequence[str], samples: Collection[str]) -> dict[str, str]:
    """The sample that each of their names stands for, where that is one to one and matches more than as they are.

    Only one side loses an ending, unless both are those of files: `s1_tumour` is not `s1_normal`.
    """
    listed = set(theirs)
    lacking, unknown = (
        [name for name in samples if name not in listed],
        [name for name in dict.fromkeys(theirs) if name and name not in samples],
    )
    best: dict[str, str] = {}
    # The first cells may be a title and a header.
    own_forms = list(_forms(unknown, unknown[min(3, len(unknown) // 2) :])) if lacking and unknown else []
    for ending, stems in _forms(lacking, list(samples)) if own_forms else ():
        for own_ending, own in own_forms:
            if ending and own_ending and not ending[0] == own_ending[0] == ".":
                continue
            for spell in (str, _as_r_does):
                ours, others = ({spell(stem): name for name, stem in one.items()} for one in (stems, own))
                if len(ours) == len(stems) and len(others) == len(set(map(spell, own))) == len(own):
                    best = max(
                        best, {others[key]: name for key, name in ours.items() if key in others}, key=len
                    )
    return best


def _forms(names: list[str], judged: list[str]) -> Iterator[tuple[str, dict[str, str]]]:
    """For each ending that the `judged` names share, down to none, the names without it and without a shared folder."""
    shared = os.path.commonprefix([name[::-1] for name in judged])[::-1]
    endings = ["", *(shared[found.start() :] for found in list(_BOUNDARY.finditer(shared))[-_MOST_ENDINGS:])]
    start = os.path.commonprefix(judged)
    # R has turned a path's slashes into dots.
    folders = {
        "",
        start[: start.rfind("/") + 1],
        start[: start.rfind("\\") + 1],
        start[: start.rfind(".") + 1],
    }
    for ending in endings:
        for folder in sorted(folders):
            yield ending, {name: name.removesuffix(ending).removeprefix(folder) for name in names}
        if all("/" in name for name in judged):
            yield ending, {name: name.removesuffix(ending).rpartition("/")[2] for name in names}


def _as_r_does(name: str) -> str:
    """
    >>> _as_r_does("X2.b") == _as_r_does("2-b")
    True
    """
    return re.sub(r"^X(?=[\d._])", "", re.sub(r"[^\w.]", ".", name))
