"""Fast perceptrons, and exact proofs of what they can learn."""

# Names load on first use, so the command line starts without Numba or scikit-learn.
lazy from rosenblatt.core.errors import InputError
lazy from rosenblatt.estimators.boltzmann import BoltzmannMachine
lazy from rosenblatt.estimators.feature_maps import OrbitFeatures, PatternFeatures, ProductFeatures
lazy from rosenblatt.estimators.kernel import KernelPerceptron
lazy from rosenblatt.estimators.mlp import MLPClassifier, MLPRegressor
lazy from rosenblatt.estimators.perceptron import Perceptron
lazy from rosenblatt.estimators.text import TextFeatures
lazy from rosenblatt.features.groups import image_group
lazy from rosenblatt.files.svmlight_matrix import read_svmlight
lazy from rosenblatt.loading import load
lazy from rosenblatt.perceptron.convergence import audit_convergence
lazy from rosenblatt.perceptron.geometry import WeightSpace
lazy from rosenblatt.perceptron.trace import trace_learning
lazy from rosenblatt.proofs import (
    check_invariance,
    check_separability,
    detect_separation,
    find_order,
    verify_certificate,
)
lazy from rosenblatt.recurrent.char_rnn import CharRNN
lazy from rosenblatt.recurrent.forecaster import RecurrentForecaster
lazy from rosenblatt.report.study import study_learning
lazy from rosenblatt.symmetric.hopfield import Hopfield

__version__ = "0.1.0"
__all__ = [
    "BoltzmannMachine",
    "CharRNN",
    "Hopfield",
    "InputError",
    "KernelPerceptron",
    "MLPClassifier",
    "MLPRegressor",
    "OrbitFeatures",
    "PatternFeatures",
    "Perceptron",
    "ProductFeatures",
    "RecurrentForecaster",
    "TextFeatures",
    "WeightSpace",
    "audit_convergence",
    "check_invariance",
    "check_separability",
    "detect_separation",
    "find_order",
    "image_group",
    "load",
    "read_svmlight",
    "study_learning",
    "trace_learning",
    "verify_certificate",
]
