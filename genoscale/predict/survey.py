"""Take the profile of whole samples while their inputs stream by."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from genoscale.formats.pieces import Piece
from genoscale.store.matrix import Matrix
from genoscale.store.profile import Profile
from genoscale.transforms import Transform


@dataclass(frozen=True)
class Survey:
    """Of the values as they are, or `through` a transform in whose `columns` each sample is found by name."""

    not_features: Sequence[str] = ()
    through: Transform | None = None
    columns: dict[str, int] = field(default_factory=dict)

    def of_matrix(self, matrix: Matrix) -> Profile:
        if self.through is None:
            return matrix.profile[matrix.columns]
        own = np.zeros(matrix.width, int)
        own[matrix.columns] = [self.columns[name] for name in matrix.samples]
        return matrix.measure(self.through.of_columns(own).compact)[matrix.columns]

    def add(self, profile: Profile, piece: Piece, samples: Sequence[str]) -> Profile:
        """`samples` are those that the input has named so far."""
        if isinstance(piece.counts, np.ndarray):
            values, places = piece.counts, piece.column + np.arange(piece.counts.shape[1])
        else:
            entries = piece.counts.tocoo()
            values, places = entries.data[None], piece.column + entries.col
        if self.through is not None:
            values = self.through.of_columns(
                np.array([self.columns[name] for name in samples])[places]
            ).compact(values)
        before = profile.spread(np.arange(len(profile.total)), len(samples))
        return Profile.joined([before, Profile.of(values).spread(places, len(samples))])
