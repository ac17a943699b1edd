"""One call of `fit`: its stages of training, its progress reports and its checkpoints."""

import hashlib
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from rosenblatt.core.atomic import StrPath
from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array
from rosenblatt.files.model_file import Saved, write_model
from rosenblatt.recurrent.loop import Task, Trainer
from rosenblatt.recurrent.plan import Plan, Status
from rosenblatt.recurrent.shape import Weights

_TURN = 0.05  # seconds for which stages run side by side before they meet


def fingerprint(*arrays: Array) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def is_checkpoint(saved: Saved) -> bool:
    return "checkpoint" in saved.values


@dataclass
class Session:
    """A checkpoint is what `describe` makes of the last stage's trainer, and all their states."""

    data: str  # a fingerprint
    describe: Callable[[Trainer], Saved]
    progress: Callable[[Status], None] | None = None
    checkpoint: StrPath | None = None
    checkpoint_every: float = 60
    resumed: Saved | None = None
    _trainers: dict[str, Trainer] = field(default_factory=dict)

    def train(
        self, stages: Mapping[str, tuple[Task, Plan]], threads: int | None = None
    ) -> list[Trainer]:
        """Spend each plan's budget, side by side. Progress is that of the last stage.

        Without `threads` they take turns on this one, which holds PyTorch's settings.
        """
        self._trainers = {stage: self._trainer(stage, *work) for stage, work in stages.items()}
        trainers, written = list(self._trainers.values()), time.monotonic()
        turn = partial(_take_turn, seconds=_TURN if threads and threads > 1 else 0)
        try:
            # Leaving the pool waits for the turns, so that Ctrl-C saves whole updates.
            with ThreadPoolExecutor(threads) as pool:
                while any(trainer.share < 1 for trainer in trainers):
                    *_, reports = (pool.map if threads else map)(turn, stages, trainers)
                    if time.monotonic() - written >= self.checkpoint_every:
                        self._write()
                        written = time.monotonic()
                    if self.progress:
                        for report in reports:
                            self.progress(report)
        except KeyboardInterrupt:
            self._write()
            raise
        return trainers

    def _trainer(self, stage: str, task: Task, plan: Plan) -> Trainer:
        if self.resumed is None or not is_checkpoint(self.resumed):
            return Trainer(task, plan)
        try:
            earlier = self.resumed.values["checkpoint"]
            if earlier["data"] != self.data:
                raise InputError("it was made from other data")
            if stage not in earlier["stages"]:
                return Trainer(task, plan)
            arrays = {
                name.removeprefix(f"{stage}/"): array for name, array in self.resumed.arrays.items()
            }
            return Trainer.restored(task, earlier["stages"][stage], arrays)
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(f"The checkpoint cannot be resumed: {error}.") from error

    def _write(self) -> None:
        if self.checkpoint is None:
            return
        model = self.describe([*self._trainers.values()][-1])
        stages: dict[str, Any] = {}
        arrays: Weights = dict(model.arrays)
        for stage, trainer in self._trainers.items():
            stages[stage], own = trainer.snapshot()
            arrays |= {f"{stage}/{name}": array for name, array in own.items()}
        values = model.values | {"checkpoint": {"data": self.data, "stages": stages}}
        write_model(self.checkpoint, Saved(model.kind, values, arrays))


def _take_turn(stage: str, trainer: Trainer, seconds: float) -> list[Status]:
    """Updates for so long, and at least one, unless the budget is spent."""
    reports: list[Status] = []
    end = time.monotonic() + seconds
    while trainer.share < 1 and (not reports or time.monotonic() < end):
        loss = trainer.step()
        done = trainer.share, trainer.seen, trainer.passes, trainer.record.seconds
        reports.append(Status(stage, *done, loss))
    return reports
