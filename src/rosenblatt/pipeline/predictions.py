"""Predictions as CSV, one row for each row of the input."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from rosenblatt.core.decisions import best_class, probabilities, score_per_class
from rosenblatt.core.errors import InputError
from rosenblatt.core.strings import Strings
from rosenblatt.features.columns import find_columns
from rosenblatt.files.chunks import Chunk, TermChunk
from rosenblatt.files.csv_output import csv_cells, csv_lines
from rosenblatt.pipeline.explaining import explanations, feature_names, plane_of
from rosenblatt.pipeline.scoring import Scoring

Columns = list[tuple[str, Strings]]


def _carried(chunk: Chunk, keep: Sequence[str]) -> Columns:
    if not isinstance(chunk, TermChunk):
        names = [name for wanted in keep for name in find_columns(wanted, list(chunk.columns))]
        return [(name, csv_cells(chunk.columns[name])) for name in names]
    if set(keep) - {"label", "tag"}:
        raise InputError(
            f"{chunk.source} has no columns. Only its label can be kept: --keep label."
        )
    tags = [] if chunk.tags is None else [("tag", csv_cells(chunk.tags))]
    return tags + ([("label", csv_cells(chunk.labels))] if "label" in keep else [])


def prediction_csv(
    scoring: Scoring, keep: Sequence[str] = (), top: int = 0, explain: bool = False
) -> Iterator[bytes]:
    model = scoring.model
    classes = csv_cells(pa.array(model.labels.names))
    reasons = (plane_of(model), feature_names(model)) if explain else None
    figure = "score" if model.sharpness is None else "probability"
    header = None
    for chunk, rows, scores in scoring.chunks():
        columns = _carried(chunk, keep)
        kept = len(columns)
        if top or model.sharpness is not None:
            per_class = score_per_class(scores)
            ranked = (
                np.argsort(-per_class, axis=1, kind="stable")[:, :top]
                if top > 1
                else best_class(scores)[:, None]
            )
            figures = (
                per_class if model.sharpness is None else probabilities(scores, model.sharpness)
            )
            for rank, numbers in enumerate(ranked.T, 1):
                suffix = f"_{rank}" if rank > 1 else ""
                shown = figures[np.arange(len(numbers)), numbers].astype(np.float32)
                columns += [
                    (f"prediction{suffix}", classes.take(numbers)),
                    (figure + suffix, csv_cells(pa.array(shown))),
                ]
        else:
            columns.append(("prediction", classes.take(best_class(scores))))
        if reasons:
            columns.append(("explanation", csv_cells(explanations(*reasons, rows, scores))))
        if header is None:
            header = [name for name, _ in columns]
            header[:kept] = [
                f"input {name}" if name in header[kept:] else name for name in header[:kept]
            ]
            yield csv_lines([csv_cells(pa.array([name])) for name in header])
        yield csv_lines([cells for _, cells in columns])
