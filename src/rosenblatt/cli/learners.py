"""The options of `train` that choose the learner and its settings."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from rosenblatt.core.learning import Learner


@dataclass(frozen=True)
class LearnerChoice:
    """Every default is None or False, so that `--resume` can tell what the user typed."""

    classic: Annotated[
        bool, Option("--classic", help="The textbook rule, on unscaled numbers in file order.")
    ] = False
    margin: Annotated[
        float | None,
        Option(min=0, max=1e6, help="The margin, in squared row lengths.", show_default="3"),
    ] = None

    @property
    def dtype(self) -> str:
        return "float64" if self.classic else "float32"

    def factory(self, seed: int) -> Callable[[], "Learner"]:
        from rosenblatt.perceptron.learner import PerceptronLearner, Settings

        settings = Settings(average=False, margin=0) if self.classic else Settings()
        settings = settings if self.margin is None else replace(settings, margin=self.margin)
        return lambda: PerceptronLearner(settings, self.dtype)
