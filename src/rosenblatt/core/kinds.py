"""Which class reads each kind of model file. Each is imported only when it is needed."""

from importlib import import_module
from typing import Any

# Classifiers that the command line can train and apply; each class has `from_state`.
LEARNERS = {
    "perceptron": "perceptron.learner:PerceptronLearner",
    "kernel": "perceptron.kernel:KernelLearner",
    "mlp": "feedforward.learner:ClassifierLearner",
}
# What `load` returns; each class has `from_saved`.
TRAINED_FROM_FILES = "pipeline.model:Model"
MODELS = {
    "perceptron": "estimators.perceptron:Perceptron",
    "kernel": "estimators.kernel:KernelPerceptron",
    "mlp": "estimators.mlp:MLPClassifier",
    "mlp_regressor": "estimators.mlp:MLPRegressor",
    "char_rnn": "recurrent.char_rnn:CharRNN",
    "forecaster": "recurrent.forecaster:RecurrentForecaster",
    "hopfield": "symmetric.hopfield:Hopfield",
    "boltzmann": "estimators.boltzmann:BoltzmannMachine",
}


def resolve(home: str) -> Any:
    """Import "module:name" from this package."""
    module, name = home.split(":")
    return getattr(import_module(f"rosenblatt.{module}"), name)
