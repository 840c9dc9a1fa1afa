"""Screen with a score of your own: the largest gap between class means, over the spread within classes.

    genoscale demo
    python examples/custom_scorer.py genoscale-demo

This file is also a scorer for the command line: `genoscale fit ... --method examples/custom_scorer.py`.
"""

import sys
from pathlib import Path

import numpy as np

import genoscale as gs


def score(moments):
    """A scorer of one argument gets `n`, `mean` and `variance`, classes by features. Larger is better."""
    within = (moments.n * moments.variance).sum(axis=0) / moments.n.sum()
    # The constant keeps a rare feature with almost no spread from winning on a tiny gap.
    return np.ptp(moments.mean, axis=0) / (np.sqrt(within) + 0.1)


def prevalence_gap(X, y):
    """A scorer of two arguments gets a block of the matrix, samples by features, and the samples' labels."""
    return np.ptp([(X[y == label] > 0).mean(axis=0) for label in np.unique(y)], axis=0)


def main(folder):
    ds = gs.open(folder / "kmers.zarr", metadata=folder / "metadata.csv")
    for method in (score, prevalence_gap):
        pool = gs.screen(ds, "resistance", top=3, method=method)
        print(f"Best by {method.__name__}:", *pool["feature_name"].values)

    # In a fit, the scorer runs inside each fold, so the cross-validated scores stay honest.
    print(gs.fit(ds, "resistance", method=score, top=200, sparsity=range(7), groups="lineage"))


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "genoscale-demo"))
