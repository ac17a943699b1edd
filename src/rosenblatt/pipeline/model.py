"""A classifier that was trained from files: its features, its classes and its learner."""

import warnings
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from rosenblatt.core.arrays import as_rows, is_sparse
from rosenblatt.core.atomic import StrPath
from rosenblatt.core.decisions import best_class, probabilities
from rosenblatt.core.errors import InputError
from rosenblatt.core.kinds import LEARNERS, resolve
from rosenblatt.core.learning import Learner
from rosenblatt.core.rows import Array, Csr, Rows, sparse_from_dense
from rosenblatt.core.terms import Terms
from rosenblatt.features.array_encoder import ArrayEncoder
from rosenblatt.features.columns import FEATURES
from rosenblatt.features.encoder import Encoder
from rosenblatt.features.labels import Labels, spelled
from rosenblatt.features.numeric_block import USED
from rosenblatt.files.chunks import Chunk, ReadOptions, Remarks, TableChunk, TermChunk
from rosenblatt.files.model_file import Saved, read_model, write_model
from rosenblatt.files.typed import frame_chunk

_OTHER_USES = {"hopfield": "`rosenblatt memory recall`", "char_rnn": "`rosenblatt text sample`"}
_FEATURES = "features."  # before the names of the encoder's arrays


def matrix_chunk(matrix: Any, dtype: str) -> TermChunk:
    """A matrix whose column numbers are svmlight indices."""
    matrix = matrix if is_sparse(matrix) else np.asarray(matrix, dtype)
    if matrix.ndim != 2:
        raise InputError(f"Expected rows and columns, not an array of shape {matrix.shape}.")
    rows = as_rows(matrix)
    starts, columns, values = rows if isinstance(rows, Csr) else sparse_from_dense(rows)
    terms = Terms(starts, columns.astype(np.uint64), values.astype(dtype), pa.array)
    lines = np.arange(1, len(starts))
    return TermChunk(source="the input", lines=lines, terms=terms, labels=None, importance=None)


@dataclass
class Model:
    """What `rosenblatt train` makes. It predicts from raw columns, as the command line does."""

    encoder: Encoder
    labels: Labels
    learner: Learner
    sharpness: float | None = None  # of the probabilities
    training: dict[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        return (
            f"<{self.learner.kind}: {len(self.encoder):,} features, {len(self.labels):,} classes>"
        )

    @property
    def classes_(self) -> Array:
        return self.labels.as_array()

    def predict(self, data: Any) -> Array:
        """The class of each row of a data frame, array, sparse matrix or list of texts."""
        return self.classes_.take(best_class(self._scores(data)))

    def score(self, data: Any, labels: Any) -> float:
        """The share of rows that are predicted right."""
        spellings, chosen = spelled(*frame_chunk({"label": labels}).columns.values())
        actual = np.array([self.labels.recognise(spelling) for spelling in spellings])[chosen]
        return float(np.mean(actual == best_class(self._scores(data))))

    def decision_function(self, data: Any) -> Array:
        scores = self._scores(data)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict_proba(self, data: Any) -> Array:
        if self.sharpness is None:
            raise InputError("This model has no probabilities. Train it with --probabilities.")
        return probabilities(self._scores(data), self.sharpness)

    def _scores(self, data: Any) -> Array:
        recipe = self.encoder.recipe
        if recipe.input == "vw":
            raise InputError("This model reads Vowpal Wabbit text. Use `rosenblatt predict`.")
        if recipe.input == "svmlight":
            chunk: Chunk = matrix_chunk(data, recipe.dtype)
        else:
            chunk = frame_chunk(data.toarray() if is_sparse(data) else data)
        rows = self.rows_of(chunk)
        remarks = Remarks()
        remarks.add(chunk.remarks)
        for sentence in remarks.sentences():
            warnings.warn(sentence, stacklevel=3)
        return self.learner.scores(rows, n_jobs=None)

    def rows_of(self, chunk: Chunk) -> Rows:
        """Encode rows to predict. A column that mostly fails to parse is the wrong column."""
        before = len(chunk.remarks)
        seen = replace(chunk, for_model=True) if isinstance(chunk, TableChunk) else chunk
        prepared = self.encoder.prepare(seen)
        for what, times, where, outcome in chunk.remarks[before:]:
            if times > len(chunk) / 2 and outcome != USED:
                raise InputError(
                    f"{what}: {times:,} of {len(chunk):,} ({where}). "
                    "Check that the columns are those that the model was trained on."
                )
        return self.encoder.rows(prepared, grow=False)

    def read_options(self, options: ReadOptions, labels_optional: bool) -> ReadOptions:
        """What the model knows of the files that it will be given."""
        recipe = self.encoder.recipe
        names = self.encoder.numeric_names + [column.name for column in self.encoder.columns]
        kinds = [column.kind for column in self.encoder.columns if column.kind in FEATURES]
        plain_lines = "fasttext" if kinds == ["text"] and labels_optional else None
        return replace(
            options,
            expected_format=plain_lines if recipe.input == "table" else recipe.input,
            expected_names=options.expected_names + tuple(names if recipe.has_header else ()),
            labels_optional=labels_optional,
            expected_labels=frozenset(self.labels.names),
            expects_weights=bool(self.training.get("weighted")),
            dtype=np.dtype(recipe.dtype).type,
        )

    def save(self, path: StrPath) -> None:
        features, feature_arrays = self.encoder.state()
        learner, arrays = self.learner.state()
        values = {
            "classes": self.labels.names,
            "positive": self.labels.positive,
            "features": features,
            "learner": learner,
            "sharpness": self.sharpness,
            "training": self.training,
        }
        arrays |= {_FEATURES + name: array for name, array in feature_arrays.items()}
        write_model(path, Saved(self.learner.kind, values, arrays))

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        values = saved.values
        if fitted := values.get("estimator"):
            encoder: Encoder = ArrayEncoder(
                fitted["n_features"], fitted["feature_names"], "float64"
            )
            names = spelled(pa.array(map(str, values["classes"]))).spellings
            labels = Labels(names, keep_case=True)
        else:
            arrays = {
                name.removeprefix(_FEATURES): array
                for name, array in saved.arrays.items()
                if name.startswith(_FEATURES)
            }
            encoder = Encoder.from_state(values["features"], arrays)
            labels = Labels(values["classes"], values["positive"], encoder.recipe.keep_case)
        learner = resolve(LEARNERS[saved.kind]).from_state(
            values["learner"], saved.arrays, len(encoder), len(labels)
        )
        return cls(encoder, labels, learner, values["sharpness"], values.get("training", {}))

    @classmethod
    def load(cls, path: StrPath) -> Self:
        with read_model(path) as saved:
            if saved.kind in LEARNERS:
                return cls.from_saved(saved)
        use = _OTHER_USES.get(saved.kind, "`rosenblatt.load` in Python")
        raise InputError(f"{path} is not a classifier: its kind is {saved.kind}. Use {use}.")
