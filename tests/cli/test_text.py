from pathlib import Path

import pytest

pytest.importorskip("torch")

from rosenblatt import CharRNN, load
from rosenblatt.recurrent.loop import Trainer

LINE = "the café cat sat on the mat\n"
QUICK = ("--hidden", 16, "--passes", 10, "--jobs", 1, "--device", "cpu")


@pytest.fixture
def corpus(cli):
    Path("corpus.txt").write_text(LINE * 100, "utf-8")
    return "corpus.txt"


def test_train_sample_and_score(cli, corpus):
    trained = cli("text", "train", corpus, "-o", "m", *QUICK, "--json")
    assert trained.json["characters"] == len(LINE) * 100
    assert "  | the café cat" in trained.err
    assert not Path("m.checkpoint").exists()

    sample = cli("text", "sample", "m", "--prime", "the café", "--length", 19, "--temperature", 0)
    assert sample.out == LINE
    many = cli("text", "sample", "m", "-n", 3, "--seed", 1, "--prime", "Z", "--json")
    assert many.json["samples"] == load("m").samples(3, prime="Z", seed=1)
    assert "never seen: 'Z'" in many.err

    Path("other.txt").write_bytes("the mat sat on the café!\r\n".encode("utf-16"))
    same, other = (cli("text", "score", "m", name, "--json").json for name in (corpus, "other.txt"))
    assert same["nats_per_char"] < 0.3 < other["nats_per_char"]
    assert (other["characters"], other["unseen"]) == (24, 1)
    Path("foreign.txt").write_text("ЖЖЖ", "utf-8")
    assert "no character that the model" in cli("text", "score", "m", "foreign.txt").err


def test_items_are_printed_one_a_line(cli):
    Path("names.txt").write_text("anna\n\nbert \n" * 200)
    assert cli("text", "train", "names.txt", "-o", "m", "--lines", *QUICK, "-q").err == ""
    items = cli("text", "sample", "m", "--seed", 0, "-n", 30, "--temperature", 0.3).out.splitlines()
    assert (len(items), set(items)) == (30, {"anna", "bert"})


def test_ctrl_c_leaves_a_checkpoint_that_resumes(cli, corpus, monkeypatch):
    step = Trainer.step

    def interrupted(trainer):
        if trainer.share > 0.5:
            raise KeyboardInterrupt
        return step(trainer)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "step", interrupted)
        assert cli("text", "train", corpus, "-o", "m", *QUICK).code == 130
    assert not Path("m").exists()
    resumed = cli("text", "train", corpus, "-o", "m", "--resume", "m.checkpoint", *QUICK, "--json")
    whole = cli("text", "train", corpus, "-o", "whole", *QUICK, "--json")
    assert resumed.json["history"] == whole.json["history"]


def test_control_characters_do_not_reach_the_terminal(cli):
    CharRNN(hidden=4, passes=1, n_jobs=1).fit("\x1b[2J" * 100).save("m")
    out = cli("text", "sample", "m", "--seed", 0).out
    assert "\x1b" not in out
    assert "\\x1b" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train short.txt -o m", "too short"),
        ("train binary -o m", "not plain text"),
        ("train corpus.txt -o corpus.txt", "also an input"),
        ("train corpus.txt -o m --device tpu9", "no device 'tpu9'"),
        ("sample corpus.txt", "not a rosenblatt model"),
    ],
)
def test_mistakes_are_named(cli, corpus, arguments, message):
    Path("short.txt").write_text("To be.")
    Path("binary").write_bytes(b"\0\1\2" * 100)
    outcome = cli("text", *arguments.split())
    assert (outcome.code, message in outcome.err) == (2, True), outcome.err
