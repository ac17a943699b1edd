"""Fast perceptrons, and exact proofs of what they can learn."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rosenblatt.core.errors import InputError as InputError
    from rosenblatt.estimators.perceptron import Perceptron as Perceptron
    from rosenblatt.estimators.text import TextFeatures as TextFeatures
    from rosenblatt.files.svmlight import read_svmlight as read_svmlight
    from rosenblatt.loading import load as load
    from rosenblatt.proofs import check_separability as check_separability
    from rosenblatt.proofs import detect_separation as detect_separation

__version__ = "0.1.0"

# Names load on first use, so the command line starts without Numba or scikit-learn.
_HOMES = {
    "InputError": "core.errors",
    "Perceptron": "estimators.perceptron",
    "KernelPerceptron": "estimators.kernel",
    "MLPClassifier": "estimators.mlp",
    "MLPRegressor": "estimators.mlp",
    "BoltzmannMachine": "estimators.boltzmann",
    "Hopfield": "symmetric.hopfield",
    "CharRNN": "recurrent.char_rnn",
    "RecurrentForecaster": "recurrent.forecaster",
    "TextFeatures": "estimators.text",
    "load": "loading",
    "read_svmlight": "files.svmlight",
    "check_separability": "proofs",
    "detect_separation": "proofs",
}
# A star import must work without the extras.
__all__ = [name for name, home in _HOMES.items() if not home.startswith("recurrent")]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rosenblatt' has no attribute {name!r}")
    return getattr(import_module(f"rosenblatt.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]
