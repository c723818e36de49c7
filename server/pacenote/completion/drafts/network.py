"""Turns evidence into probabilities. `benchmarks/train_drafts.py` fits the weights."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

WEIGHTS = Path(__file__).with_name("weights.npz")
Matrix: TypeAlias = NDArray[np.float32]


@dataclass(frozen=True)
class Network:
    layers: list[Matrix]  # the last row of each is its bias

    @classmethod
    def load(cls, file: Path = WEIGHTS) -> Self:
        with np.load(file) as stored:
            return cls([stored[name].astype(np.float32) for name in stored.files])

    def activations(self, evidence: Matrix) -> list[Matrix]:
        """From the evidence itself to each candidate's score."""
        found = [evidence]
        for layer in self.layers:
            sums = found[-1] @ layer[:-1] + layer[-1]
            found.append(sums if layer is self.layers[-1] else np.maximum(sums, 0))
        return found

    def probabilities(self, evidence: Matrix) -> list[float]:
        """They add up to less than 1: the rest is the chance that none of the candidates is right."""
        odds = np.exp(np.minimum(self.activations(evidence)[-1][:, 0], 30))
        return list((odds / (1 + odds.sum())).tolist())
