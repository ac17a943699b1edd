import numpy as np
import pytest
import scipy.sparse

pytest.importorskip("distributed")

import dask.array as da

from rosenblatt import InputError, load
from rosenblatt.distributed import fit_on_cluster

X = np.random.default_rng(0).normal(size=(900, 6))
Y = (X @ np.arange(6) > 1).astype(int)


@pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.csr_matrix])
def test_an_array_gives_a_model_that_loads(client, storage, tmp_path):
    rows = da.from_array(X, chunks=(300, 4 if storage is np.asarray else 6)).map_blocks(storage)
    trained = fit_on_cluster(rows, da.from_array(Y, chunks=250), scheduler=client, passes=8)
    assert trained.held_out.headline()["accuracy"] > 0.9
    trained.model.save(tmp_path / "model")
    assert (load(tmp_path / "model").predict(storage(X)) == Y).mean() > 0.95


@pytest.mark.parametrize("by_name", [True, False])
def test_a_data_frame_of_mixed_columns_sorted_by_label(client, by_name):
    pd, dd = pytest.importorskip("pandas"), pytest.importorskip("dask.dataframe")
    frame = pd.DataFrame({"size": X[:, 5] * 1e4, "sign": np.where(X[:, 0] > 0, "up", "down")})
    frame["kind"] = np.where(X[:, 5] + np.sign(X[:, 0]) > 0, "good", "bad")
    frame = frame.sort_values("kind", ignore_index=True)
    parts = dd.from_pandas(frame, npartitions=4)
    given = (parts, "kind") if by_name else (parts[["size", "sign"]], parts["kind"])
    with client.as_current():
        trained = fit_on_cluster(*given, passes=8)
    assert "dealt out again" in trained.notes[0]
    assert (trained.model.predict(frame[["sign", "size"]]) == frame["kind"]).mean() > 0.95


@pytest.mark.parametrize(
    ("rows", "labels", "options", "message"),
    [
        (X, Y, {}, "X must be a Dask"),
        (da.from_array(X), Y, {}, "y must be a Dask"),
        (da.from_array(X), da.from_array(Y[1:]), {}, "900 rows and y has 899"),
        (da.from_array(X), da.from_array(Y), {"passes": 0}, "passes must be"),
        (da.from_array(X), da.from_array(X[:, 0]), {}, "are measurements"),
        (
            da.from_array(X * np.nan).map_blocks(scipy.sparse.csr_matrix),
            da.from_array(Y),
            {},
            "contains NaN",
        ),
    ],
)
def test_refusals(client, rows, labels, options, message):
    with pytest.raises(InputError, match=message):
        fit_on_cluster(rows, labels, scheduler=client, **options)
