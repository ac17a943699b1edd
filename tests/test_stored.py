"""Models and certificates that a release saved must open in every later one.

A folder in tests/stored is never changed. For a new format, run this file to write another:
`python tests/test_stored.py NAME`.
"""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest

import rosenblatt
from rosenblatt.cli.app import run
from rosenblatt.core.kinds import MODELS
from rosenblatt.files.chunks import ReadOptions
from rosenblatt.pipeline.scoring import Scoring

STORED = Path(__file__).with_name("stored")
X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]] * 5, float)
XOR = np.array([0, 1, 1, 0] * 5)
SERIES = np.sin(np.arange(200) / 3)

INPUTS = {
    "table.csv": "size,day,town,note,label\n"
    + "1,2024-01-13,Oslo,a small and quiet place,a\n,2024-02-14,Rome,far too loud at night,b\n" * 5
    + "3,2024-03-15,Oslo,quiet enough by the sea,c\n" * 5,
    "rows.svm": "1 1:40 9:1\n-1 2:1 9:1\n",
    "rows.vw": "1 |a p |b u:3\n-1 |a q |b v\n",
    "and.csv": "a,b,y\n0,0,0\n0,1,0\n1,0,0\n1,1,1\n",
    "xor.csv": "a,b,y\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n",
    "strays.csv": "x,y\n" + "".join(f"{x},{x > 15}\n" for x in [*range(30), 99999]),
    "towns.csv": "town,coast,climate\nOslo,yes,cold\nRome,no,warm\nOslo,no,mild\nBari,yes,warm\n",
    "twins.csv": "a,b,c,y\n1,1,0,0\n0,1,1,1\n",
    "quasi.csv": "x,y\n1,0\n4,0\n4,1\n9,1\n",
}
TRAINED = {
    "table": "table.csv --bits 4 --probabilities --char-ngrams --cross size,town",
    "strays": "strays.csv",
    "svmlight": "rows.svm",
    "vw": "rows.vw --cross a,b",
    "products": "xor.csv --features products:2",
    "kernel": "table.csv --model kernel",
    "mlp": "table.csv --model mlp --hidden 4",
}
PROVED = {
    "separable": "and.csv",
    "conflict": "xor.csv",
    "classes": "table.csv",
    "repair": "xor.csv --repair",
    "complete": "and.csv --logistic",
    "quasi-complete": "quasi.csv --logistic",
    "overlap": "xor.csv --logistic",
    "products": "xor.csv --features products:2",
    "order": "xor.csv --find-order",
    "no-order": "twins.csv --find-order --invariant shift --shape 3",
    "invariant": "xor.csv --invariant shift --shape 1x2",
}
# For each kind that Python saves: how to fit one, and what to ask of it.
FITTED = {
    "perceptron": (
        lambda: rosenblatt.Perceptron(probability=True).fit(X, XOR),
        lambda m: m.predict_proba(X[:4]),
    ),
    "kernel": (
        lambda: rosenblatt.KernelPerceptron().fit(X, XOR),
        lambda m: m.decision_function(X[:4]),
    ),
    "mlp": (
        lambda: rosenblatt.MLPClassifier(hidden_layer_sizes=(4,)).fit(X, XOR),
        lambda m: m.predict_proba(X[:4]),
    ),
    "mlp_regressor": (
        lambda: rosenblatt.MLPRegressor(hidden_layer_sizes=(4,)).fit(X, XOR),
        lambda m: m.predict(X[:4]),
    ),
    "hopfield": (
        lambda: rosenblatt.Hopfield().fit([[1, 0, 1, 0, 1]]),
        lambda m: m.energy([[1, 0, 1, 1, 1]]),
    ),
    "boltzmann": (
        lambda: rosenblatt.BoltzmannMachine(n_components=2).fit(X),
        lambda m: m.transform(X[:4]),
    ),
    "char_rnn": (
        lambda: rosenblatt.CharRNN(hidden=8, passes=1).fit("the cat sat on the mat. " * 200),
        lambda m: m.score("the cat sat").nats_per_char,
    ),
    "forecaster": (
        lambda: rosenblatt.RecurrentForecaster(hidden=4, passes=1, horizon=2).fit(SERIES),
        lambda m: m.forecast().value,
    ),
}


def answers():
    """What the files in the current folder give."""
    found = {}
    for path in sorted(Path().glob("*.fitted")):
        found[path.name] = np.ravel(FITTED[path.stem][1](rosenblatt.load(path))).tolist()
    for path in sorted(Path().glob("*.trained")):
        data = TRAINED[path.stem].split()[0]
        scoring = Scoring(rosenblatt.load(path), [data], ReadOptions())
        found[path.name] = (
            np.concatenate([part.scores for part in scoring.chunks()]).ravel().tolist()
        )
    return found


@pytest.mark.parametrize("folder", sorted(STORED.glob("*/")), ids=lambda folder: folder.name)
def test_stored_files_open(cli, monkeypatch, folder):
    monkeypatch.chdir(folder)
    expected = json.loads(Path("answers.json").read_text())
    assert answers() == {
        name: pytest.approx(values, rel=1e-3, abs=1e-4) for name, values in expected.items()
    }
    proofs = sorted(Path().glob("*.proof"))
    assert proofs
    for path in proofs:
        assert cli("verify", path, PROVED[path.stem].split()[0], "--json").json["valid"]
    assert "Oslo" in cli("memory", "recall", "table.memory", "towns.csv", "-o", "-").out


def test_a_vowpal_model_of_format_2_keeps_its_keys_when_it_learns_on(cli):
    def fnv(text):
        key = 0xCBF29CE484222325
        for byte in text.encode():
            key = (key ^ byte) * 0x100000001B3 % 2**64
        return key

    Path("more.vw").write_text("1 |a p | a^p new:2\n-1 |a q\n")
    cli("train", "more.vw", "-o", "model", "--resume", STORED / "format-2" / "vw.trained")
    keys = rosenblatt.load("model").encoder.vocabulary.keys().tolist()
    assert (keys[0], *keys[-2:]) == (fnv("a^p"), fnv("^a^p"), fnv("^new"))


def test_every_kind_of_model_is_stored():
    assert {path.stem for path in STORED.glob("*/*.fitted")} == set(MODELS)


def write(folder):
    folder.mkdir(parents=True)
    os.chdir(folder)
    for name, text in INPUTS.items():
        Path(name).write_text(text)
    commands = [f"train {rest} -o {name}.trained" for name, rest in TRAINED.items()]
    commands += [f"check {rest} --certificate {name}.proof" for name, rest in PROVED.items()]
    for command in [*commands, "memory store towns.csv -o table.memory"]:
        assert run([*command.split(), "--quiet"]) == 0, command
    for kind, (fit, _) in FITTED.items():
        fit().save(f"{kind}.fitted")
    Path("answers.json").write_text(json.dumps(answers()) + "\n")


if __name__ == "__main__":
    write(STORED / sys.argv[1])
