"""The options of `train` that choose the learner and its settings."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Literal, cast

from rosenblatt.cli.commands import Option
from rosenblatt.core.errors import InputError
lazy from rosenblatt.core.learning import Learner
lazy from rosenblatt.core.threads import blas_threads
lazy from rosenblatt.feedforward import learner, settings
lazy from rosenblatt.perceptron import kernel
lazy from rosenblatt.perceptron.learner import PerceptronLearner, Settings

_OPTIONS = {
    "perceptron": ("classic", "margin"),
    "kernel": ("margin", "kernel", "gamma", "degree", "budget"),
    "mlp": ("hidden", "activation", "dropout", "alpha", "learning_rate", "batch_size"),
}


@dataclass(frozen=True)
class LearnerChoice:
    """Every default is None or False, so that `--resume` can tell what the user typed."""

    heading: ClassVar = "The learner"
    model: Annotated[
        Literal["perceptron", "kernel", "mlp"] | None,
        Option(help="A plane, a kernel perceptron or a network.", show_default="perceptron"),
    ] = None
    classic: Annotated[
        bool, Option(help="The textbook rule, on unscaled numbers in file order.")
    ] = False
    margin: Annotated[
        float | None,
        Option(
            min=0,
            max=10**6,
            help="In squared row lengths.",
            show_default="3; 1 for a kernel or one pass",
        ),
    ] = None
    kernel: Annotated[
        Literal["rbf", "poly"] | None, Option(help="kernel: its kind.", show_default="rbf")
    ] = None
    gamma: Annotated[
        float | None, Option(help="kernel: more fits finer detail.", show_default="automatic")
    ] = None
    degree: Annotated[int | None, Option(help="kernel: of poly.", show_default="3")] = None
    budget: Annotated[
        int | None, Option(help="kernel: the most support vectors.", show_default="10000")
    ] = None
    hidden: Annotated[
        str | None,
        Option(metavar="UNITS", help="mlp: each layer's size, as in 256,64.", show_default="100"),
    ] = None
    activation: Annotated[
        Literal["relu", "tanh", "logistic", "identity"] | None,
        Option(metavar="NAME", help="mlp: relu, tanh, logistic or identity.", show_default="relu"),
    ] = None
    dropout: Annotated[
        float | None, Option(help="mlp: the share of units to silence.", show_default="0")
    ] = None
    alpha: Annotated[
        float | None, Option(help="mlp: the L2 penalty on the weights.", show_default="0.0001")
    ] = None
    learning_rate: Annotated[
        float | None, Option(help="mlp: Adam's first rate.", show_default="automatic")
    ] = None
    batch_size: Annotated[
        int | None, Option(help="mlp: rows in each step.", show_default="automatic")
    ] = None

    @property
    def dtype(self) -> str:
        return "float64" if self.classic else "float32"

    def factory(self, seed: int, threads: int = 1) -> Callable[[], Learner]:
        """`threads` is for each learner that the function makes."""
        given = self._given()
        if self.model == "kernel":
            if "degree" in given and self.kernel != "poly":
                raise InputError("--degree is for the polynomial kernel. Add --kernel poly.")
            kernel_settings = kernel.Settings(**given)
            return lambda: give_threads(kernel.KernelLearner(kernel_settings), threads)
        if self.model == "mlp":
            given |= {} if self.hidden is None else {"hidden": _layer_sizes(self.hidden)}
            network_settings = settings.Settings(**given, seed=seed)
            return lambda: learner.ClassifierLearner(network_settings, threads)
        rule = Settings(average=False, margin=0) if self.classic else Settings()
        rule = rule if self.margin is None else replace(rule, margin=self.margin)
        return lambda: PerceptronLearner(rule, self.dtype)

    def _given(self) -> dict[str, Any]:
        """The settings that the user typed. One for another model is a mistake."""
        given = {
            name: value
            for name, value in vars(self).items()
            if name != "model" and value is not None and value is not False
        }
        for name in given:
            if name not in _OPTIONS[self.model or "perceptron"]:
                owners = " or ".join(model for model, names in _OPTIONS.items() if name in names)
                raise InputError(f"--{name.replace('_', '-')} is an option of --model {owners}.")
        return given


def give_threads(learner: Any, threads: int) -> Learner:
    """Its share, since `train` runs two side by side. BLAS has one limit for the process."""
    if learner.kind == "mlp":
        learner.threads = threads
    elif learner.kind == "kernel":
        blas_threads(threads)  # two learners on every core take 60% longer
    return cast("Learner", learner)


def _layer_sizes(text: str) -> tuple[int, ...]:
    try:
        return tuple(int(size) for size in text.split(","))
    except ValueError:
        raise InputError(f"--hidden takes sizes such as 100 or 256,64, not {text!r}.") from None
