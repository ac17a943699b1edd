"""When the kernel perceptron stops making passes."""

from rosenblatt.core.learning import StopReason
from rosenblatt.core.rows import Array
from rosenblatt.perceptron.kernel_rule import GROWTH, STEPS, SWITCHES, UPDATES, VISITS
from rosenblatt.perceptron.stopping import Stopping

_LASTING_SHARE = 0.05
_CHANCE = 20  # updates' worth of squared length comes and goes by chance
_BETTER_THAN_BLIND = 0.8


class KernelStopping:
    """Without a budget, also stop when the updates only undo one another, as they do on noise.

    STEPS sums the updates' squared lengths, and GROWTH is what they have added to the weights'
    squared length. Their ratio is about the share of the loss that e times the passes would remove.
    It shows slow progress on an intricate boundary long before the count of updates does.
    That holds for the RBF kernel with a full margin; with none, the weights need not grow at all.
    """

    def __init__(self, budget: int | None, totals: Array, can_judge: bool) -> None:
        self._can_judge = can_judge and not budget
        self._plain, self._history = Stopping(budget), [totals.tolist()]
        self.passes_left = budget or _automatic_passes(0)
        self.visits = self.updates = 0  # in the last pass

    def rows_seen(self, totals: Array) -> int:
        """How many rows a pass is known to have."""
        return max(self.visits, int(totals[VISITS] - self._history[-1][VISITS]))

    def _since(self, passes: int, total: int) -> float:
        return float(self._history[-1][total] - self._history[passes][total])

    def _is_undoing_itself(self) -> bool:
        """In the last three quarters of the passes."""
        start = -(-self._plain.passes // 4)
        updates = self._since(start, UPDATES)
        # A model that has learned nothing yet may only be slow to start. Guessing the label of the
        # row before would make a mistake at each of the SWITCHES.
        if not 0 < updates < _BETTER_THAN_BLIND * self._since(start, SWITCHES):
            return False
        most = (_LASTING_SHARE - _CHANCE / updates) * self._since(start, STEPS)
        return max(0, self._since(start, GROWTH)) < most

    def after_pass(self, totals: Array) -> StopReason | None:
        self._history.append(totals.tolist())
        self.visits, self.updates = int(self._since(-2, VISITS)), int(self._since(-2, UPDATES))
        budget = self._plain.budget
        reason = self._plain.after_pass(self.visits, self.updates)
        self.passes_left = (budget or _automatic_passes(self.visits)) - self._plain.passes
        if reason is None and self.passes_left <= 0:
            return "budget"
        return reason or ("no_progress" if self._can_judge and self._is_undoing_itself() else None)


def _automatic_passes(rows: int) -> int:
    """A pass can cost as much as predicting every row, and on many rows a few are enough."""
    return min(1000, max(3, round(80_000 / max(1, rows))))
