"""All that turns a new sample into a call."""

from dataclasses import dataclass
from typing import Any

from genoscale.evidence.ballot import Ballot, voting
from genoscale.evidence.sketch import Sketch
from genoscale.evidence.vote import Site
from genoscale.families.base import Family
from genoscale.kinds import Kind
from genoscale.learners.base import Predictor
from genoscale.samples.covariates import Covariate
from genoscale.transforms import Transform


@dataclass(frozen=True)
class Rule:
    """`equivalents[i]` names the other features that had the pattern of `features[i]` in the training samples.

    Where several features had its name, `namesakes[i]` says which of how many it was. A model of format 1
    has no `sites`, and takes each feature's count from the first of its names that a sample's input measures.
    """

    target: str
    kind: Kind
    transform: Transform
    features: tuple[str, ...]
    equivalents: tuple[tuple[str, ...], ...]
    covariates: tuple[Covariate, ...]
    predictor: Predictor
    settings: dict[str, Any]
    namesakes: tuple[tuple[int, int] | None, ...]
    sites: tuple[Site, ...] | None
    sketch: Sketch | None
    usual_error: float
    labels: tuple[str, ...] = ()

    @property
    def family(self) -> Family:
        return self.predictor.family

    @property
    def terms(self) -> list[str]:
        return [term for covariate in self.covariates for term in covariate.terms]

    def label(self, feature: int) -> str:
        """A feature's gene or change, if the fit had a reference; or else the start of its name."""
        name = self.features[feature]
        return (self.labels and self.labels[feature]) or (name if len(name) <= 40 else f"{name[:20]}...")

    def ballot(self) -> Ballot:
        features = [(name, *others) for name, others in zip(self.features, self.equivalents, strict=True)]
        voters = [list(names) if self.sites is None else voting(names, len(features)) for names in features]
        return Ballot(self.kind, voters, self.sketch.markers if self.sketch else ())
