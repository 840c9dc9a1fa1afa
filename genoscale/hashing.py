"""A compiled hash table that numbers keys of one or more words."""

import numpy as np

from genoscale.jit import kernel

# 2**64 over the golden ratio: multiplying by it spreads similar keys far apart in the high bits.
GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@kernel
def number(keys: np.ndarray, n_known: int, slots: np.ndarray, known: np.ndarray, ids: np.ndarray) -> int:
    """Put into `ids` each key's row in `known`, through the hash table `slots`; return the rows in use.

    A new key is added while `known` has room, and gets -1 after that.
    """
    for i in range(len(keys)):
        mixed = np.uint64(0)
        for word in range(keys.shape[1]):
            mixed ^= keys[i, word]
            mixed = (mixed ^ (mixed >> np.uint64(32))) * GOLDEN
        slot = np.int64(mixed >> np.uint64(33)) & (len(slots) - 1)
        while slots[slot] >= 0:
            same = True
            for word in range(keys.shape[1]):
                same &= known[slots[slot], word] == keys[i, word]
            if same:
                break
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0 and n_known < len(known):
            for word in range(keys.shape[1]):
                known[n_known, word] = keys[i, word]
            slots[slot] = n_known
            n_known += 1
        ids[i] = slots[slot]
    return n_known


def empty_slots(capacity: int) -> np.ndarray:
    return np.full(2 << capacity.bit_length(), -1, np.int32)
