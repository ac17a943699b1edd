"""When to stop making passes."""

import math
from dataclasses import dataclass

from rosenblatt.core.learning import StopReason

_PROGRESS = 0.99  # a pass makes progress if it needs 1% fewer updates than any before it


@dataclass
class Stopping:
    """Stop at a pass with no update, or after `budget` passes.

    Without a budget, also stop when the updates have not fallen for a while. Small data gets more
    patience, because its passes are cheap and their counts are noisy.
    """

    budget: int | None
    passes: int = 0
    fewest_updates: float = math.inf
    last_progress: int = 0

    def after_pass(self, rows: int, updates: int) -> StopReason | None:
        self.passes += 1
        if updates == 0:
            return "converged"
        if self.budget is not None:
            return "budget" if self.passes >= self.budget else None
        if updates < _PROGRESS * self.fewest_updates:
            self.fewest_updates, self.last_progress = updates, self.passes
        patience = round(max(2, math.sqrt(1e6 / rows), 1e4 / rows))
        if self.passes - self.last_progress >= patience:
            return "no_progress"
        return "budget" if self.passes >= 10 * patience else None
