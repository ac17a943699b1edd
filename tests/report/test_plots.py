import io

import numpy as np
import pytest
from scipy import sparse

from rosenblatt import InputError, MLPClassifier
from rosenblatt.report.study import study_learning

Figure = pytest.importorskip("matplotlib.figure").Figure
plots = pytest.importorskip("rosenblatt.report.plots")

CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


def axes(projection=None):
    return Figure(figsize=(4, 4), dpi=40).add_subplot(projection=projection)


def drawn(ax):
    """The labelled artists, once the picture has been rendered without an error."""
    ax.figure.savefig(io.BytesIO(), format="raw")
    return {artist.get_label(): artist for artist in ax.get_children()}


def thin_slab(rows, columns):
    """Separable only along a direction with almost no spread, which PCA would drop."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns))
    y = (X[:, 0] > 0).astype(int)
    X[:, 0] = X[:, 1] + X[:, 0] / 1000
    return X, y


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_a_projection_keeps_separable_rows_apart(storage):
    X, y = thin_slab(3000, 6)
    ax = plots.plot_data_space(study_learning(storage(X), y, passes=1, keep=5), axes())
    artists = drawn(ax)
    left, right = (artists[f"class {label}"].get_offsets()[:, 0] for label in (0, 1))
    gap = ax.transData.transform([[left.max(), 0], [right.min(), 0]])[:, 0]
    assert gap[1] - gap[0] > ax.bbox.width / 60
    assert "projection of 6 features" in ax.get_title()
    assert "of 3,000 rows" in ax.get_title()


def test_data_space_shows_the_plane_or_the_meeting_of_the_hulls():
    artists = drawn(plots.plot_data_space(study_learning(CORNERS, [0, 0, 0, 1]), axes()))
    assert artists["decision plane"].get_xydata().sum(axis=1) == pytest.approx(1.5)
    assert {"margin 0.354", "threshold distance 1.06"} <= artists.keys()
    artists = drawn(plots.plot_data_space(study_learning(CORNERS, [0, 1, 1, 0]), axes()))
    assert artists["where the hulls meet"].get_offsets().tolist() == [[0.5, 0.5]]


def test_a_large_conflict_meets_in_both_hulls():
    random = np.random.default_rng(0)
    study = study_learning(random.normal(size=(400, 70)), np.arange(400) % 2, passes=1, keep=2)
    assert len(study.conflict) > 60
    assert study.blend.sum() == pytest.approx(1)
    assert study.blend @ study.space.normals(study.drawn) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("columns", [1, 2, 5])
@pytest.mark.parametrize("separable", [True, False])
def test_weight_space_has_the_path_and_a_cone_if_there_is_one(columns, separable):
    X = np.random.default_rng(1).normal(size=(24, columns))
    study = study_learning(X, X[:, 0] > 0.3 if separable else np.arange(24) % 2, keep=20)
    ax = plots.plot_weight_space(study, axes("3d" if columns == 2 else None))
    artists = drawn(ax)
    path = artists["path of learning"]
    points = np.column_stack(path.get_data_3d() if columns == 2 else path.get_data())
    assert np.linalg.norm(points, axis=1) == pytest.approx(np.linalg.norm(study.trace.path, axis=1))
    assert ("feasible cone" in artists) == separable
    assert ("slice" in ax.get_title()) == (columns == 5)


def test_the_curves_stay_under_what_the_theorem_allows():
    study = study_learning(CORNERS, [0, 0, 0, 1], keep=5)
    measured, allowed = plots.plot_distance(study, axes()).lines
    assert (measured.get_ydata() <= allowed.get_ydata() + 1e-9).all()
    assert plots.plot_mistakes(study, axes()).get_title() == "10 mistakes; the bound is 51"
    with pytest.raises(InputError, match="no target"):
        plots.plot_distance(study_learning(CORNERS, [0, 1, 1, 0]), axes())


def test_names_are_not_read_as_formulas():
    names, labels = [r"$\nosuch$", "$x$"], ["_$a^^$"] * 3 + [r"$\frac$"]
    study = study_learning(CORNERS, labels, names=names)
    assert r"class _\$a^^\$" in drawn(plots.plot_data_space(study, axes()))
    assert drawn(plots.plot_weight_space(study, axes("3d"), marks={names[0]: [1, 1, 1]}))
    ax = plots.plot_weights([[1, -2]], names, axes())
    assert drawn(ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == [r"\$\nosuch\$", r"\$x\$"]


def test_weights_as_an_image_are_centred_on_zero():
    image = plots.plot_weight_image([0, 1, 2, 3, 4, -1], (2, 3), axes()).images[0]
    assert (image.get_array()[1].tolist(), image.get_clim()) == ([3, 4, -1], (-4, 4))
    with pytest.raises(InputError, match="do not fill"):
        plots.plot_weight_image([1, 2, 3], (2, 2), axes())


@pytest.mark.parametrize("columns", [2, 4])
def test_a_networks_boundary_and_hidden_layer(columns):
    X, y = np.tile(CORNERS, (5, columns // 2)), np.tile(["a", "b", "b", "c"], 5)
    model = MLPClassifier(16).fit(X, y)
    ax = plots.plot_boundary(model, X, y, axes(), classes=("a", "b"))
    assert len(drawn(ax)["class b"].get_offsets()) == 10
    assert ("slice" in ax.get_title()) == (columns == 4)
    ax = plots.plot_hidden(model, X, y, axes(), classes=("b", "c"))
    assert "Separable: a projection of 16 units" in ax.get_title()
    with pytest.raises(InputError, match="Name two"):
        plots.plot_hidden(model, X, y, axes())
