"""`rosenblatt inspect`"""

from typing import Annotated, Any

from rosenblatt.cli.commands import Option
from rosenblatt.cli.console import Console, table
from rosenblatt.cli.options import ModelFile
from rosenblatt.cli.train import facts_of, summary
lazy from rosenblatt.feedforward.learner import ClassifierLearner
lazy from rosenblatt.pipeline.explaining import feature_names, heaviest_weights, plane_of
lazy from rosenblatt.pipeline.model import Model
lazy from rosenblatt.pipeline.planning import describe

_SETTINGS = {
    "kernel": ("kernel", "gamma", "margin", "support_vectors", "budget"),
    "mlp": ("hidden", "activation", "dropout", "alpha", "learning_rate", "loss"),
}


def _plane(model: Model, facts: dict[str, Any], top: int) -> list[str]:
    facts["weights"] = heaviest_weights(model, top)
    bias = plane_of(model).bias.tolist()
    facts["bias"] = dict(zip(facts["classes"][-len(bias) :], bias, strict=True))
    lines = ["\nA weight above 0 counts for its class, and one below 0 against it."]
    if any((one["centre"], one["scale"]) != (0, 1) for one in facts["weights"]):
        lines.append("Weights apply to scaled numbers; --json gives each centre and scale.")
    rows = [[one["class"], one["feature"], f"{one['weight']:+.4g}"] for one in facts["weights"]]
    rows += [[name, "(bias)", f"{value:+.4g}"] for name, value in facts["bias"].items()]
    rows.sort(key=lambda row: facts["classes"].index(row[0]))
    return lines + table(["class", "feature", "weight"], rows, left=2)


def _settings(facts: dict[str, Any]) -> list[str]:
    def shown(value: Any) -> str:
        if isinstance(value, tuple):
            return ",".join(map(str, value))
        return f"{value:.4g}" if isinstance(value, float) else str(value)

    names = [*_SETTINGS[facts["model"]], *["degree"] * (facts.get("kernel") == "poly")]
    rows = [[name.replace("_", " "), shown(facts[name])] for name in names]
    return ["", *table(["model", facts["model"]], rows, left=2)]


def _heaviest_inputs(model: Model, facts: dict[str, Any], top: int) -> list[str]:
    assert isinstance(model.learner, ClassifierLearner)
    effects, names = model.learner.network.input_effects(len(model.encoder)), feature_names(model)
    heavy = (-effects).argsort(kind="stable")[: top or None].tolist()
    facts["inputs"] = [{"feature": names[at].as_py(), "effect": float(effects[at])} for at in heavy]
    rows = [[one["feature"], f"{one['effect']:.4g}"] for one in facts["inputs"]]
    note = "\nA feature's effect is how far it typically moves the first layer: a rough guide only."
    return [note, *table(["feature", "effect"], rows)]


def inspect(
    model: ModelFile,
    console: Console,
    top: Annotated[int, Option(min=0, help="Weights to show for each class; 0 for all.")] = 20,
) -> None:
    """Show how a model was trained, and its heaviest weights by name."""
    loaded = Model.load(model)
    facts = facts_of(loaded)
    facts["weights"] = []  # only a plane has one for each class and feature
    lines = [*describe(loaded.encoder.columns), *summary(facts)]
    lines += _settings(facts) if facts["model"] in _SETTINGS else _plane(loaded, facts, top)
    if facts["model"] == "mlp":
        lines += _heaviest_inputs(loaded, facts, top)
    console.result(facts, lines)
