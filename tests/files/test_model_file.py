import numpy as np
import pytest

from rosenblatt import InputError, load
from rosenblatt.files import model_file
from rosenblatt.files.model_file import read_model, write_model


@pytest.fixture
def path(cli, tmp_path):
    (tmp_path / "d.csv").write_text("x,colour,label\n1,red,a\n2,blue,b\n3,red,c\n")
    assert cli("train", "d.csv", "-o", "model").code == 0
    return tmp_path / "model"


def test_any_cut_or_changed_byte_is_noticed(path):
    whole = path.read_bytes()
    for at in range(0, len(whole), 7):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(InputError):
                load(path)


def test_a_newer_format_asks_for_an_upgrade(path, monkeypatch):
    with read_model(path) as saved, monkeypatch.context() as patch:
        patch.setattr(model_file, "FORMAT_VERSION", 99)
        write_model(path, saved)
    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        load(path)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("weights", lambda array: array[:-1]),
        ("weights", lambda array: array * np.nan),
        ("bias", lambda array: array.astype(np.int8)),
        ("features.keys", lambda array: array * 0),
        ("features.name_ends", lambda array: array * 1000),
        ("features.votes", lambda array: np.ones((3, 3))),
    ],
)
def test_arrays_that_do_not_fit_never_reach_a_loop(path, name, change):
    with read_model(path) as saved:
        saved.arrays[name] = change(saved.arrays[name])
    write_model(path, saved)
    with pytest.raises(InputError, match="not a valid model"):
        load(path)
