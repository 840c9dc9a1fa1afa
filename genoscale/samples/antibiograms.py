"""A table with a row for each sample and drug, as BV-BRC and NCBI give them, turned to a column for each drug."""

import logging
import re

import pandas as pd

from genoscale.text import cells

log = logging.getLogger("genoscale")


def by_drug(table: pd.DataFrame, key: str) -> pd.DataFrame | None:
    """Each drug's phenotype under its name, and its MIC under that and `_mic`. None for any other table."""

    def column(pattern: str) -> str | None:
        return next(
            (name for name in table if re.fullmatch(pattern, re.sub(r"[\s_.]+", " ", name), re.IGNORECASE)),
            None,
        )

    drug, phenotype = (
        column("antibiotic( name)?|antimicrobial( agent)?|drug"),
        column("(resistan(t|ce) )?phenotype|interpretation|sir"),
    )
    value, sign = (
        column("measurement value") or column(r"measurement|mic( \(mg/l\))?"),
        column("measurement sign"),
    )
    if drug is None or not (phenotype or value) or cells.as_text(table[drug]).isna().all():
        return None
    found = {"": cells.as_text(table[phenotype])} if phenotype else {}
    if value:
        mics, signs = cells.as_text(table[value]), cells.as_text(table[sign]).fillna("") if sign else ""
        unit = column("measurement units?")
        is_zone = table[unit].astype(str).str.lower().eq("mm") if unit else pd.Series(False, table.index)
        found["_mic"] = mics.where(mics.str.match(r"[<>=]", na=True), signs + mics.fillna("")).mask(is_zone)
    groups, columns, conflicts = table.groupby(key, sort=False), [], 0
    for ending, values in found.items():
        pairs = values.groupby([table[key], cells.as_text(table[drug])])
        columns.append(pairs.first().where(pairs.nunique() == 1).unstack().add_suffix(ending))
        conflicts += int((pairs.nunique() > 1).sum())
    log.info(
        f"The metadata has a row for each sample and drug, so each drug becomes a column, "
        f"such as {columns[0].columns[0]!r}."
    )
    if conflicts:
        log.warning(
            f"{conflicts:,} results contradict another for the same sample and drug, and are left out."
        )
    return groups.first().loc[:, groups.nunique().max() <= 1].join(columns).reset_index()
