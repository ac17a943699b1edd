"""Scales for the features of svmlight and Vowpal Wabbit rows, set when each first appears."""

from dataclasses import dataclass, field

import numpy as np
from numba import uint64

from rosenblatt.core.jit import jit
from rosenblatt.core.machine import prefetch
from rosenblatt.core.rows import Array, Csr, frozen, read_only
from rosenblatt.features.strays import CAP, FEWEST_VALUES, GAP, census

_ENTRIES_AHEAD = np.uint64(96)
_WIDE = 1000  # features
_SWAMPED = 10  # a mean square of scaled values, which is otherwise 1 or less
_FAR_BEYOND, _FEW = 4, 3  # times its scale; values, besides one in a hundred rows
_SAMPLE = 300_000  # values, as in a chunk; counts from more are scaled down to it


@jit
def _divide(rows: Csr, scales: Array, out: Array) -> float:
    """Return the sum of the squares of the results that are far beyond 1."""
    last, last_entry, squares = np.uint32(len(scales) - 1), uint64(len(out) - 1), 0.0
    for entry in range(uint64(len(out))):
        prefetch(scales, min(rows.columns[min(entry + _ENTRIES_AHEAD, last_entry)], last))
        out[entry] = value = rows.values[entry] / scales[min(rows.columns[entry], last)]
        if abs(value) > np.float32(_FAR_BEYOND):
            squares += np.float64(value) ** 2
    return squares


@jit
def _shrink(starts: Array, values: Array, cap: float) -> int:
    """Shorten each row that has a value beyond `cap`, in its own direction. Return how many."""
    count = 0
    for row in range(len(starts) - 1):
        own, peak = values[starts[row] : starts[row + 1]], cap
        for entry in range(len(own)):
            peak = max(peak, abs(own[entry]))
        for entry in range(len(own) if peak > cap else 0):
            own[entry] *= cap / peak
        count += peak > cap
    return count


@jit
def _survey(rows: Csr, first: int, uses: Array, peaks: Array) -> None:
    for entry in range(len(rows.values)):
        if rows.columns[entry] >= first:
            column, size = rows.columns[entry] - first, abs(rows.values[entry])
            uses[column] += 1
            if size > 1:
                peaks[column] = max(peaks[column], size)


def uses_and_peaks(rows: Csr, first: int, count: int) -> tuple[Array, Array]:
    """For the columns from `first` up to `count`: their entries, and their largest size or 1.

    Strays and the end of a long tail do not count towards the size.
    """
    uses, peaks = np.zeros(count - first, np.int64), np.ones(count - first, rows.values.dtype)
    _survey(frozen(rows), first, uses, peaks)
    if (suspects := (peaks > GAP) & (uses >= FEWEST_VALUES)).any():
        among_all = np.pad(suspects, (first, 0))
        found = census(rows.columns, rows.values, rows.values, among_all, peaks[suspects], least=1)
        peaks[suspects] = np.minimum(found.before_strays(), found.before_tail())
    return uses, peaks


@dataclass
class FeatureScales:
    """What each feature is divided by.

    A feature that goes beyond 1 in size is divided by its peak. In wide data, it is also divided
    by the fourth root of its count in the first chunk. The rare features then learn faster than
    the common ones, by the same ratio as under AdaGrad, and the rule stays the perceptron's.
    """

    known: Array  # the last serves all later features, which keeps this small enough for the cache
    shrunk: int = 0  # rows
    _outgrown: dict[int, float] = field(default_factory=dict)  # features, and their later peaks

    def of(self, feature: int) -> float:
        return float(self.known[min(feature, len(self.known) - 1)])

    def among(self, columns: Array) -> FeatureScales:
        """For rows that number these columns from 0."""
        if len(self.known) == 1:
            return self
        return FeatureScales(np.append(self.known.take(columns, mode="clip"), self.known[-1]))

    def _extend(self, count: int) -> None:
        if count >= len(self.known):
            self.known = np.pad(self.known, (0, 2 * count + 1 - len(self.known)), "edge")

    def fix(self, first_new: int, peaks: Array, counts: Array | None) -> None:
        """Set the scales of new columns, from their peaks and, for the very first, their counts."""
        count = first_new + len(peaks)
        if peaks.max(initial=1) > 1:
            self._extend(count)
            self.known[first_new:count] *= np.maximum(1, peaks)
        if counts is not None and count > _WIDE:
            self._extend(count)
            commonness = np.maximum(1, counts * min(1, _SAMPLE / counts.sum())) ** 0.25
            # Rows keep about their length, and so their balance with the bias.
            self.known *= float(np.float32(np.average(commonness**-2, weights=counts) ** 0.5))
            self.known[:count] *= commonness

    def learn(self, rows: Csr, first_new: int, count: int) -> None:
        """`fix` the columns from `first_new` up to `count`, by the rows in which they appear."""
        uses, peaks = uses_and_peaks(rows, first_new, count)
        self.fix(first_new, peaks, None if first_new else uses)

    def applied(self, rows: Csr, to_learn: bool, watch: bool = False) -> Csr:
        """Rows `to_learn` from are shrunk if they hold a stray, which would wreck the weights.

        With `watch`, note the features that swamp these rows, for `revise`.
        """
        if len(self.known) == 1 and self.known[0] == 1 and not to_learn:
            return rows
        values, cap = np.empty_like(rows.values), CAP / float(self.known[-1])
        squares = _divide(frozen(rows), self.known, values)
        if watch and squares > _SWAMPED * len(values):
            self._note_outgrown(rows, values)
        if to_learn and squares > cap**2:
            self.shrunk += _shrink(read_only(rows.starts), values, cap)
        return rows._replace(values=values)

    def _note_outgrown(self, rows: Csr, scaled: Array) -> None:
        """Those that are now often far beyond their scales, other than by strays."""
        count = int(rows.columns.max()) + 1
        is_far = (abs(scaled) > _FAR_BEYOND) & (abs(rows.values) > _FAR_BEYOND)
        times_far = np.bincount(rows.columns[is_far], minlength=count)
        is_often = times_far > _FEW + len(rows.starts) // 100
        peaks = uses_and_peaks(rows, 0, count)[1]
        self._extend(count)
        has_grown = is_often & (peaks > _FAR_BEYOND * np.maximum(1, self.known[:count]))
        for feature in np.flatnonzero(has_grown).tolist():
            self._outgrown[feature] = max(peaks[feature], self._outgrown.get(feature, 0))

    def revise(self) -> bool:
        """Scale the features that were noted by their later peaks. Say whether there were any."""
        outgrown, self._outgrown = self._outgrown, {}
        self.shrunk *= not outgrown  # the rows will be read again
        self.known[list(outgrown)] = list(outgrown.values())
        return bool(outgrown)
