"""A network as plain arrays, for the model file, and back."""

import itertools

import numpy as np

from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array
from rosenblatt.feedforward.inputs import DenseInputs, SparseInputs
from rosenblatt.feedforward.network import Network
from rosenblatt.feedforward.settings import Settings


def network_arrays(network: Network) -> dict[str, Array]:
    matrices, inputs = network.matrices(), network.inputs
    arrays = {f"layer{at}": matrix for at, matrix in enumerate(matrices)}
    if isinstance(inputs, DenseInputs):
        return arrays | {"centres": inputs.centres, "factors": inputs.factors}
    columns = np.flatnonzero(inputs.slots)
    slots = inputs.slots[columns]
    table = network.table[slots, : matrices[0].shape[1]]
    arrays |= {"squares": inputs.squares[slots], "rows_met": np.array([inputs.rows_met])}
    return arrays | {"columns": columns, "factors": inputs.factors[slots], "table": table}


def network_from_arrays(
    arrays: dict[str, Array], settings: Settings, n_columns: int, n_outputs: int
) -> Network:
    is_sparse = "table" in arrays
    counts = [0 if is_sparse else n_columns, *settings.hidden, n_outputs]
    shapes: dict[str, tuple[int, ...]] = {
        f"layer{at}": (inputs + 1, units)
        for at, (inputs, units) in enumerate(itertools.pairwise(counts))
    }
    matrices = [arrays[name] for name in shapes]
    if is_sparse:
        slots = len(arrays["columns"])
        shapes |= dict.fromkeys(("columns", "factors", "squares"), (slots,))
        shapes |= {"table": (slots, counts[1]), "rows_met": (1,)}
    else:
        shapes |= {"centres": (n_columns,), "factors": (n_columns,)}
    for name, shape in shapes.items():
        if arrays[name].shape != shape or not np.isfinite(arrays[name]).all():
            raise InputError("its weights do not fit its layers, classes and features")
    if not is_sparse:
        dense = DenseInputs(settings.standardize)
        dense.centres, dense.factors = (
            arrays[name].astype(float) for name in ("centres", "factors")
        )
        dense.has_met_rows = True
        return Network(matrices, settings.activation, dense)
    sparse = SparseInputs(settings.standardize)
    sparse.widen(n_columns)
    sparse.slots[arrays["columns"]] = np.arange(slots) + 1
    sparse.factors, sparse.squares = (np.r_[0.0, arrays[name]] for name in ("factors", "squares"))
    sparse.rows_met = int(arrays["rows_met"][0])
    network = Network(matrices, settings.activation, sparse)
    network.add_slots(1, arrays["table"])
    return network
