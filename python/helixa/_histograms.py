"""Rates and counts in bins. They follow the UHI protocol, so that hist and mplhep draw them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np


class Traits(NamedTuple):
    circular: bool = False
    discrete: bool = False


@dataclass(frozen=True)
class Axis:
    """The bins of one variable, each as its lower and upper edge."""

    bounds: tuple[float, ...]
    name: str
    traits = Traits()

    @property
    def label(self) -> str:
        return self.name

    @property
    def edges(self) -> Any:
        return _array(self.bounds)

    def __getitem__(self, index: int) -> tuple[float, float]:
        return list(self)[index]

    def __iter__(self) -> Iterator[tuple[float, float]]:
        return pairwise(self.bounds)

    def __len__(self) -> int:
        return len(self.bounds) - 1


@dataclass(frozen=True)
class Counts:
    """The numerator or the denominator of a `Histogram`."""

    axes: tuple[Axis]
    entries: list[int]
    kind = "COUNT"

    def values(self) -> Any:
        return _array(self.entries)

    def variances(self) -> Any:
        return self.values()

    def counts(self) -> Any:
        return self.values()

    def _to_boost_histogram_(self) -> Any:
        return _boost_histogram(self.axes[0], self.values(), self.variances())


@dataclass(frozen=True)
class Histogram:
    """A rate in the bins of one variable, which are those of the report's plot.

    `mplhep.histplot` and `hist.Hist` take it, and its `numerator` and `denominator` too.

    Attributes:
        edges: The ascending edges of the bins, in GeV, rad or mm. There is one more than there are bins.
        numerators: For each bin, the particles that were found, or the tracks that are fakes or duplicates.
        denominators: For each bin, the selected particles, or all tracks.
        variable: The name of the variable, such as `pt`.
    """

    edges: list[float]
    numerators: list[int]
    denominators: list[int]
    variable: str = field(default="", compare=False)
    kind = "MEAN"

    @property
    def percent(self) -> list[float]:
        """The rate in each bin, which is NaN in an empty one."""
        counts = zip(self.numerators, self.denominators, strict=True)
        return [100 * part / whole if whole else float("nan") for part, whole in counts]

    @property
    def axes(self) -> tuple[Axis]:
        return (Axis(tuple(self.edges), self.variable),)

    @property
    def numerator(self) -> Counts:
        return Counts(self.axes, self.numerators)

    @property
    def denominator(self) -> Counts:
        return Counts(self.axes, self.denominators)

    def values(self) -> Any:
        """The rate in each bin, in percent."""
        return _array(self.percent)

    def variances(self) -> Any:
        """The square of half the width of Wilson's 68 % interval, which does not vanish at 0 or 100 %."""
        percent, whole = self.values(), self.counts()
        return (whole * percent * (100 - percent) + 50**2) / (whole + 1) ** 2

    def counts(self) -> Any:
        return _array(self.denominators)

    def _to_boost_histogram_(self) -> Any:
        return _boost_histogram(self.axes[0], self.values(), self.variances())


def from_json(histograms: Mapping[str, Any]) -> dict[str, Histogram]:
    return {name: Histogram(**counts, variable=name.partition("_vs_")[2]) for name, counts in histograms.items()}


def _array(values: Sequence[float]) -> Any:
    return np.array(values, dtype=float)


def _boost_histogram(axis: Axis, values: Any, variances: Any) -> Any:
    """Only hist and boost-histogram ask for this, so the latter is installed."""
    boost = import_module("boost_histogram")
    bins = boost.axis.Variable(axis.bounds, underflow=False, overflow=False)
    bins.name, bins.label = axis.name, axis.label
    histogram = boost.Histogram(bins, storage=boost.storage.Weight())
    histogram.view().value, histogram.view().variance = values, variances
    return histogram
