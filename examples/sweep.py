"""Compare pool sizes and ways of choosing the model's size, for two traits at once.

    genoscale demo
    python examples/sweep.py genoscale-demo

The results go in `genoscale-demo/sweep`. Run it again to continue after an interruption.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import genoscale as gs


def main(folder):
    metadata = pd.read_csv(folder / "metadata.csv")
    # Shuffled labels are a control: an honest score for them is near chance.
    metadata["shuffled"] = np.random.default_rng(0).permutation(metadata["resistance"])
    ds = gs.open(folder / "kmers.zarr", metadata=metadata)

    sweep = gs.sweep(
        ds,
        ["resistance", "shuffled"],
        top=[50, 500],
        select=["cv", "ebic"],
        sparsity=range(7),
        groups="lineage",
        out=folder / "sweep",
    )
    print(sweep, end="\n\n")
    print("AUC of each setting:")
    print(sweep.dataset["auc"].squeeze(drop=True).to_series().unstack("target").round(3))
    sweep.plot("settings").savefig(folder / "sweep" / "settings.pdf")
    print(f"\nOpen {folder / 'sweep' / 'report.html'}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "genoscale-demo"))
