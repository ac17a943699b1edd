"""`rosenblatt inspect`"""

from typing import Annotated

from typer import Option

from rosenblatt.cli.console import Console, table
from rosenblatt.cli.options import ModelFile
from rosenblatt.cli.train import facts_of, summary


def inspect(
    model: ModelFile,
    console: Console,
    top: Annotated[int, Option(min=0, help="Weights to show for each class; 0 for all.")] = 20,
) -> None:
    """Show how a model was trained, and its heaviest weights by name."""
    from rosenblatt.pipeline.explaining import heaviest_weights, plane_of
    from rosenblatt.pipeline.model import Model
    from rosenblatt.pipeline.planning import describe

    loaded = Model.load(model)
    facts = facts_of(loaded)
    lines = [*describe(loaded.encoder.columns), *summary(facts)]
    facts["weights"] = heaviest_weights(loaded, top)
    bias = plane_of(loaded).bias.tolist()
    facts["bias"] = dict(zip(facts["classes"][-len(bias) :], bias, strict=True))
    lines.append("\nA weight above 0 counts for its class, and one below 0 against it.")
    if any((one["centre"], one["scale"]) != (0, 1) for one in facts["weights"]):
        lines.append("Weights apply to scaled numbers; --json gives each centre and scale.")
    rows = [[one["class"], one["feature"], f"{one['weight']:+.4g}"] for one in facts["weights"]]
    rows += [[name, "(bias)", f"{value:+.4g}"] for name, value in facts["bias"].items()]
    rows.sort(key=lambda row: facts["classes"].index(row[0]))
    console.result(facts, lines + table(["class", "feature", "weight"], rows, left=2))
