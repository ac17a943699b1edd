"""What a training run is asked for and gives back, on one machine or on a cluster."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rosenblatt.core.errors import InputError
from rosenblatt.core.learning import Learner
from rosenblatt.pipeline.metrics import Confusion
from rosenblatt.pipeline.model import Model


@dataclass(frozen=True)
class TrainingOptions:
    passes: int | None = None
    seed: int = 0
    shuffle: bool = True
    balance: bool = False
    probabilities: bool = False
    threads: int = 1
    checkpoint: Path | None = None
    checkpoint_seconds: float = 60
    record: dict[str, Any] = field(default_factory=dict)  # more facts for the model to keep

    @property
    def order_seed(self) -> int | None:
        """The seed of the order of the rows, or None for file order."""
        return self.seed if self.shuffle else None

    def model_to_resume(self, start: Callable[[], Learner] | Model) -> Model | None:
        if not isinstance(start, Model):
            return None
        if self.probabilities and start.sharpness is None:
            raise InputError(
                "--resume cannot add --probabilities, which need rows that the model has not seen. "
                "Leave out one of the two."
            )
        return start

    def facts(self, rows: int, is_weighted: bool) -> dict[str, Any]:
        """What the model keeps of its training."""
        return {"rows": rows, "seed": self.seed, "weighted": is_weighted, **self.record}


@dataclass(frozen=True)
class Trained:
    model: Model
    held_out: Confusion
    notes: list[str]


class Checkpoints:
    def __init__(self, options: TrainingOptions) -> None:
        self._path, self._seconds = options.checkpoint, options.checkpoint_seconds
        self._saved_at = time.monotonic()

    def save_if_due(self, model: Callable[[], Model]) -> None:
        if self._path and time.monotonic() - self._saved_at >= self._seconds:
            if len((so_far := model()).labels) > 1:
                so_far.save(self._path)
            self._saved_at = time.monotonic()
