"""Whether held-out predictions follow the labels more closely than chance would."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from genoscale.families.base import Family, Predicted

LEVEL = 0.05
# In cross-validation each pair of samples counts twice, as each helps to predict the other. That can double
# the variance of a score.
CV_VARIANCE = 2.0


def beats_chance(family: Family, predicted: Predicted, units: np.ndarray, variance_factor: float) -> bool:
    """A rank test within the folds; for two classes, Mann and Whitney's. Related `units` count as one."""
    labels = pd.DataFrame(family.label_scores(predicted.y))
    for folds in (predicted.folds, np.zeros(len(units))):
        if (left := labels - labels.groupby(folds).transform("mean")).abs().to_numpy().max() > 1e-9:
            break
    ranks = pd.DataFrame(family.ranking(predicted.values).round(12)).groupby(folds).rank(pct=True)
    ranks -= ranks.groupby(folds).transform("mean")
    products = (left.to_numpy() * ranks.to_numpy()).sum(axis=1)
    if (n_units := units.max() + 1) < 2 or not products.any():
        return False
    shuffled = ((left.T @ left).to_numpy() * (ranks.T @ ranks).to_numpy()).sum() / (len(products) - 1)
    clustered = np.sum(np.bincount(units, products - products.mean()) ** 2) * n_units / (n_units - 1)
    error = np.sqrt(variance_factor * max(shuffled, clustered))
    return bool(products.sum() > stdtrit(n_units - 1, 1 - LEVEL / 2) * error)
