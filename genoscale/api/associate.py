"""Test each feature for association with a trait."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from genoscale.association.record import ASSOCIATION, AssociationRecord, study_associations
from genoscale.cohort import labelled_cohort
from genoscale.output.claim import claim
from genoscale.samples.metadata import Metadata
from genoscale.settings.fitting import LEAST_TESTED, FamilyName, Paths, Settings, TransformName
from genoscale.settings.option import suggests_keywords

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Association(AssociationRecord):
    """What `associate` returns.

    Attributes
    ----------
    associations : DataFrame
        A row for each pattern, smallest `p` first.
    equivalents : DataFrame
        The other features of the significant patterns.
    genes, loci : DataFrame or None
        With a reference: each gene that has a significant pattern, and those patterns' joined sequences.
    kinship : DataFrame
    metrics : dict
        The `threshold`, `n_significant`, `heritability` and genomic `inflation`.
    run : dict
        Settings, versions and the time of each stage.
    """

    def __repr__(self) -> str:
        from genoscale.report.associations import association_summary

        return association_summary(self)

    def plot(self, name: str) -> "Figure":
        """The report's plot "manhattan" or "qq", as a Matplotlib figure."""
        from genoscale.report.plots import plot_association

        return plot_association(self, name)

    def save(self, folder: str | os.PathLike, *, overwrite: bool = False) -> None:
        """Write the tables and a report."""
        with claim(folder, ASSOCIATION, overwrite) as output, output.drafting() as draft:
            self.write_reported(draft)

    def write_reported(self, folder: Path) -> None:
        from genoscale.report.page import association_page, write_page

        self.write(folder)
        write_page(association_page, self, folder)


@suggests_keywords()
def associate(
    data: Any,
    target: Any,
    *,
    metadata: Metadata | None = None,
    sample_column: str | None = None,
    where: str | None = None,
    family: FamilyName | None = None,
    classes: Any = (),
    positive: object = None,
    event: str | None = None,
    covariates: str | Iterable[str] = (),
    transform: TransformName | None = None,
    min_prevalence: float = LEAST_TESTED,
    kinship: Any = None,
    reference: Paths = (),
    variable: str | None = None,
    sample_dim: str | int | None = None,
    feature_dim: str | int | None = None,
    storage_options: dict[str, Any] | None = None,
) -> Association:
    """Test each distinct pattern against a trait of two classes or a number, in a linear mixed model.

    `kinship` is a file, a DataFrame or an array; by default it comes from the data. The rest are as for `fit`.
    """
    settings = Settings.among(keywords := locals())
    cohort, target = labelled_cohort(data, target, keywords)
    return Association(**vars(study_associations(cohort, target, settings, kinship)))
