"""The command line's text features, as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
import pyarrow as pa
import scipy.sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array, Csr, concatenate_rows
from rosenblatt.core.strings import as_text
from rosenblatt.core.terms import Terms
from rosenblatt.core.threads import map_ahead, thread_count
from rosenblatt.features.text import text_terms
from rosenblatt.features.vocabulary import DEFAULT_BITS, Vocabulary
from rosenblatt.files.typed import frame_chunk

_CHARACTERS_AT_ONCE = 1 << 21


class TextFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Texts to a CSR matrix of their words, stems and word pairs, in any script.

    Parameters
    ----------
    char_ngrams : add runs of 3 to 5 characters, which help with typos and inflections.
    bits : the first 2**bits features each get a column; later ones share as many again by hash.
    n_jobs : threads; None uses every core. Results do not depend on it.

    Examples
    --------
    >>> TextFeatures().fit(["Free prize!"]).get_feature_names_out().tolist()
    ['free', 'free*', 'prize', 'priz*', 'free prize', '!', 'prize!']
    """

    def __init__(
        self, *, char_ngrams: bool = False, bits: int = DEFAULT_BITS, n_jobs: int | None = None
    ) -> None:
        self.char_ngrams = char_ngrams
        self.bits = bits
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        self.vocabulary_ = Vocabulary(self.bits)
        return self._matrix(X, grow=True)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add these texts' features as further columns."""
        if not hasattr(self, "vocabulary_"):
            return self.fit(X)
        self._matrix(X, grow=True)
        return self

    def transform(self, X: Any) -> Any:
        """X is a sequence of texts, or a table of one column. None counts as an empty text."""
        check_is_fitted(self)
        return self._matrix(X, grow=False)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        names = [name.removeprefix(":") for name in self.vocabulary_.names().to_pylist()]
        return np.array(names, object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def _matrix(self, X: Any, grow: bool) -> Any:
        if isinstance(X, str | bytes):
            raise InputError("Expected a sequence of texts, not one text. Put it in a list.")
        is_table = len(getattr(X, "shape", ())) == 2
        columns = frame_chunk(X if is_table else {"text": list(X)}).columns
        if len(columns) != 1:
            raise InputError("TextFeatures takes one column. Use a ColumnTransformer for more.")
        texts = as_text(*columns.values())
        step = max(1, _CHARACTERS_AT_ONCE * len(texts) // max(1, texts.nbytes))

        def features(start: int) -> Terms:
            part = pa.concat_arrays([texts[start : start + step]])
            return self.vocabulary_.located(text_terms("", part, "float32", grams=self.char_ngrams))

        found = map_ahead(features, range(0, max(1, len(texts)), step), thread_count(self.n_jobs))
        parts = [self.vocabulary_.rows(terms, grow) for terms in found]
        rows = concatenate_rows(parts, sum(len(part.values) for part in parts))
        assert isinstance(rows, Csr)
        entries = (rows.values.copy(), rows.columns.astype(np.int32), rows.starts)
        return scipy.sparse.csr_matrix(entries, (len(texts), len(self.vocabulary_)))
