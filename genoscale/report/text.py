"""Names and numbers as a reader sees them."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby
from os.path import commonprefix
from typing import Any

METRIC_NAMES = {
    "auc": "AUC",
    "balanced_accuracy": "Balanced accuracy",
    "accuracy": "Accuracy",
    "mcc": "MCC",
    "log_loss": "Log loss",
    "concordance": "Concordance",
    "essential_agreement": "Essential agreement",
    "categorical_agreement": "Categorical agreement",
    "minor_error": "Minor errors",
    "r2": "R²",
    "mae": "MAE",
    "rmse": "RMSE",
    "recall": "Recall",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "very_major_error": "Very major errors",
    "major_error": "Major errors",
    "precision": "Precision",
    "f1": "F1",
}
SHARES = {"accuracy", "essential_agreement", "concordance"}  # metrics that run from 0 to 1 in any group
SET_NAMES = {"cv": "Nested cross-validation", "test": "Test samples"}


def shorten(name: Any, limit: int = 40) -> str:
    """One printable line. Both ends are kept, since names often share one of them.

    >>> shorten("ACGTACGTACGT", 7), shorten("two\\nlines")
    ('ACG…CGT', 'two lines')
    """
    text = str(name)
    if len(text) > limit:
        text = f"{text[: limit // 2]}…{text[len(text) - (limit - 1) // 2 :]}"
    return "".join(character if character.isprintable() else " " for character in text)


def distinct(names: Iterable[Any], limit: int) -> list[str]:
    """Shortened so that the part in which they differ is kept. Of a taxon that is its lowest ranks.

    >>> distinct(["k__Bacteria;g__Prevotella;s__copri", "k__Bacteria;g__Prevotella;s__"], 24)
    ['…g__Prevotella;s__copri', '…g__Prevotella;s__']
    >>> distinct(["the left side of a long name", "the left side on a long name"], 11)
    ['…de of a l…', '…de on a l…']
    >>> distinct(["NC_013520.1 Veillonella parvula DSM 2008, complete genome"], 24)
    ['…Veillonella parvula DS…']
    >>> distinct(["NC_013520.1_Veillonella_parvula_DSM_2008__complete_genome"], 24)
    ['…Veillonella_parvula_DS…']
    """
    texts = list(map(str, names))
    short = [shorten(_telling_part(text, limit), limit) for text in texts]
    alike = defaultdict(list)
    for place, label in enumerate(short):
        alike[label].append(place)
    for places in alike.values():
        for place in places if len({texts[place] for place in places}) > 1 else ():
            own = texts[place]
            shared = max(len(commonprefix([own, texts[other]])) for other in places if texts[other] != own)
            start = max(0, shared - limit // 2 + 1)
            stop = start + limit - 2
            short[place] = shorten("…" * (start > 0) + own[start:stop] + "…" * (stop < len(own)), limit)
    return short


def _telling_part(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    if len(re.findall("[;|]", text)) < 2:  # a description starts with what matters, after any accession
        words = re.sub(r"^[A-Z_]+\d+\.\d+[ _]", "…", text)
        n_gaps = text.count(" ") + text.count("_") * (words != text)
        return text if n_gaps < 4 else words if len(words) <= limit else f"{words[: limit - 1]}…"
    # Ranks at the end are often empty, as in `g__;s__`.
    ends = (text, re.sub(r"([;|] ?\w?(__)?)+$", "", text))
    tails = [one[found.end() :] for one in ends for found in re.finditer("[;|] ?", one)]
    named = [tail for tail in tails if re.search("[A-Za-z0-9]{2}", tail)] or [text]
    return "…" + next((tail for tail in named if len(tail) < limit), min(named, key=len))


def number(value: Any) -> str:
    """
    >>> [number(value) for value in (12000, 0.94216, 31.416, 12345.6, 2e-5, float("nan"), float("inf"))]
    ['12,000', '0.942', '31.4', '12,346', '2e-05', 'n/a', '∞']
    """
    if value is None or math.isnan(value):
        return "n/a"
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    size = abs(value)
    if not isinstance(value, float) or 1000 <= size < 1e9:
        return f"{value:,.0f}"
    if size >= 1e9 or 0 < size < 5e-4:
        return f"{value:.3g}"
    return f"{value:.3f}" if size < 10 else f"{value:.1f}"


def p_value(minus_log10: float) -> str:
    """
    >>> p_value(1.3), p_value(412.5)
    ('0.05', '3.2e-413')
    """
    power = math.floor(-minus_log10)
    return f"{10**-minus_log10:.2g}" if power > -300 else f"{10 ** (-minus_log10 - power):.1f}e{power}"


def spans(sizes: list[int]) -> str:
    """
    >>> spans([0, 1, 2, 10])
    '0-2,10'
    """
    runs = [[size for _, size in run] for _, run in groupby(enumerate(sizes), lambda pair: pair[1] - pair[0])]
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def variant(parameters: dict[str, Any]) -> str:
    """
    >>> variant({"ridge": 0.1, "max_depth": float("nan")})
    'ridge 0.1, max_depth None'
    """
    texts = {
        name: str(value) if not isinstance(value, float) else "None" if math.isnan(value) else f"{value:g}"
        for name, value in parameters.items()
    }
    return ", ".join(f"{name} {text}" for name, text in texts.items())
