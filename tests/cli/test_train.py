import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from rosenblatt import Perceptron, TextFeatures, load

PROGRAM = Path(sys.executable).with_name("rosenblatt")


@pytest.fixture
def people(cli):
    random = np.random.default_rng(0)
    age, job = random.integers(20, 70, 400), random.choice(["cook", "nurse", "pilot"], 400)
    rich = (age > 45) | (job == "pilot")
    frame = pd.DataFrame(
        {
            "id": np.arange(400) + 900,
            "age": age,
            "job": job,
            "class": np.where(rich, "rich", "poor"),
        }
    )
    frame.to_csv("people.csv", index=False)
    return frame


def predictions(cli, *arguments):
    return [row["prediction"] for row in cli("predict", *arguments).csv]


def test_train_evaluate_predict_inspect(cli, people):
    trained = cli("train", "people.csv", "-o", "model", "--json")
    facts = trained.json
    assert (facts["rows"], facts["features"], facts["classes"]) == (400, 4, ["poor", "rich"])
    assert facts["held_out"]["accuracy"] > 0.95 > 0.75 > facts["held_out"]["baseline"]
    assert "Label: class" in trained.err
    assert "identifiers: id" in trained.err
    assert load("model").learner.visits == 400 * facts["passes"]
    predicted = predictions(cli, "model", "people.csv")
    evaluated = cli("evaluate", "model", "people.csv", "--json").json
    assert evaluated["accuracy"] == np.mean(predicted == people["class"])
    assert sum(pair["rows"] for pair in evaluated["confusion"]) == 400
    weights = cli("inspect", "model", "--json").json["weights"]
    assert (weights[0]["class"], weights[0]["feature"], weights[0]["weight"] > 0) == (
        "rich",
        "job=pilot",
        True,
    )
    for same in (people, pl.DataFrame(people.to_dict("list")), people[["age", "job"]].to_numpy()):
        assert load("model").predict(same).tolist() == predicted


def test_predict_takes_other_orders_and_unseen_values(cli, people):
    cli("train", "people.csv", "-o", "model", "--probabilities")
    Path("new.csv").write_text("JOB;Age;ref\nastronaut;69;=1+1\nCook;21,5;-1\npilot;;007\n")
    rows = cli("predict", "model", "new.csv", "--keep", "ref", "--top", 2, "--explain").csv
    assert [(row["ref"], row["prediction"]) for row in rows] == [
        ("'=1+1", "rich"),
        ("-1", "poor"),
        ("007", "rich"),
    ]
    assert float(rows[0]["probability"]) + float(rows[0]["probability_2"]) == pytest.approx(1)
    assert rows[2]["explanation"].startswith("job=pilot (+")
    Path("one.csv").write_text("66,cook\n")
    assert predictions(cli, "model", "one.csv") == ["rich"]
    Path("less.csv").write_text("age,height\n5,1\n")
    assert "needs: job" in cli("predict", "model", "less.csv").err


def test_evaluate_reports_other_spellings_and_unknown_labels(cli, people):
    cli("train", "people.csv", "-o", "model")
    Path("test.csv").write_text(
        "age,job,class\n69,pilot,Rich.\n20,cook,poor\n20,cook,middling\n20,cook,\n"
    )
    facts = cli("evaluate", "model", "test.csv", "--json").json
    assert (facts["rows"], facts["accuracy"]) == (3, 2 / 3)
    assert (facts["matched_labels"], facts["unknown_labels"]) == ({"Rich.": "rich"}, ["middling"])


def test_positive_balance_and_weight(cli, people):
    facts = cli(
        "train",
        "people.csv",
        "-o",
        "model",
        "--label",
        "JOB",
        "--positive",
        "Pilot",
        "--balance",
        "--json",
    ).json
    assert facts["classes"] == ["not Pilot", "Pilot"]
    assert cli("evaluate", "model", "people.csv", "--json").json["per_class"][1]["recall"] > 0.7
    assert (
        "No row has the label 'monk'"
        in cli("train", "people.csv", "-o", "m", "--positive", "monk").err
    )
    Path("weighted.csv").write_text("x,w,y\n" + "1,9,a\n1,1,b\n1,1,b\n" * 20)
    cli("train", "weighted.csv", "-o", "model", "--weight", "w")
    assert set(predictions(cli, "model", "weighted.csv")) == {"a"}


def test_classic_is_the_textbook_rule(cli):
    random = np.random.default_rng(1)
    X, y = random.normal(5, 3, (50, 3)), random.integers(2, size=50)
    np.savetxt("rows.txt", np.column_stack([X, y]))
    facts = cli("train", "rows.txt", "-o", "model", "--classic", "--passes", 7, "--json").json
    textbook = Perceptron(average=False, margin=0, shuffle=False, max_iter=7).fit(X, y)
    assert (facts["passes"], facts["mistakes"], facts["stop_reason"]) == (
        7,
        textbook.n_mistakes_,
        "budget",
    )
    np.testing.assert_allclose(load("model").decision_function(X), textbook.decision_function(X))


def test_svmlight_indices_are_names(cli):
    Path("rows").write_text(f"+1 0:1 {2**64 - 1}:500\n-1 0:1 7:1\n" * 5)
    assert cli("train", "rows", "-o", "model", "--json").json["features"] == 3
    assert str(2**64 - 1) in cli("inspect", "model").out
    Path("new").write_text(f"7:1 99:5\n{2**64 - 1}:500\n")
    assert predictions(cli, "model", "new") == ["-1", "1"]
    assert load("model").predict(scipy.sparse.csr_array(np.eye(9)[7:8])).tolist() == [-1]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("a,b,y\n" + "p,u,0\np,v,1\nq,u,1\nq,v,0\n" * 3, "a=p * b=u"),
        ("a,b,y\n" + "-1,-1,0\n-1,1,1\n1,-1,1\n1,1,0\n" * 3, "a * b"),
        ("0 |a p |b u\n1 |a p |b v\n1 |a q |b u\n0 |a q |b v\n" * 3, "a^p * b^u"),
    ],
)
def test_a_cross_learns_xor(cli, text, name):
    Path("rows").write_text(text)
    plain = cli("train", "rows", "-o", "model", "--json")
    assert not plain.json["converged"]
    assert "rosenblatt check" in plain.err
    assert cli("train", "rows", "-o", "model", "--cross", "a,b", "--json").json["converged"]
    assert name in cli("inspect", "model").out


def test_vowpal_tags_and_fasttext_in_several_files(cli):
    Path("rows.vw").write_text("1 'first |w good\n-1 2 second|w bad\n'third |w good\n")
    assert cli("train", "rows.vw", "-o", "model", "--json").json["rows"] == 2
    assert cli("predict", "model", "rows.vw").out == "tag,prediction\nfirst,1\nsecond,-1\nthird,1\n"
    Path("a.txt").write_text("__label__up very good\n\n__label__up good\n")
    Path("b.txt").write_text("very bad __label__down\n")
    assert cli("train", "*.txt", "-o", "model", "--json").json["classes"] == ["down", "up"]
    Path("plain").write_text("so good, really\nbad bad\n")
    assert predictions(cli, "model", "plain") == ["up", "down"]


def test_a_model_fitted_in_python_serves_the_command_line(cli):
    Perceptron().fit(pd.DataFrame({"a": [0, 1.0], "b": [1.0, 0]}), [1.0, 2.0]).save("model")
    Path("table.csv").write_text("b,a,label\n0,1,2\n1,0,1\n")
    Path("rows.svm").write_text("2 0:1 9:1\n1 1:1\n")
    for name in ("table.csv", "rows.svm"):
        assert predictions(cli, "model", name) == ["2", "1"]
        assert cli("evaluate", "model", name, "--json").json["accuracy"] == 1


def test_text_stays_text_on_the_terminal(cli):
    Path("rows.csv").write_text("x\x1b[2J,label\n1,\x1b]0;hi\x07\n2,[bold]b\n")
    printed = [
        cli("train", "rows.csv", "-o", "m"),
        cli("inspect", "m"),
        cli("evaluate", "m", "rows.csv"),
    ]
    assert all("[bold]b" in one.out and "\x1b" not in one.out + one.err for one in printed)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train absent.csv -o model", "No file matches absent.csv"),
        ("train people.csv -o people.csv", "also an input"),
        ("train people.csv -o -", "cannot go to stdout"),
        ("train people.csv -o no/folder", "cannot be written"),
        ("train people.csv -o model --label wealth", "no column 'wealth'"),
        ("train people.csv -o model --delimiter ab", "one character"),
        ("predict people.csv people.csv", "not a rosenblatt model"),
        ("inspect absent", "absent: No such file"),
    ],
)
def test_mistakes_get_a_message_and_exit_code_2(cli, people, arguments, cause):
    outcome = cli(*arguments.split())
    assert (outcome.code, cause in outcome.err, "Traceback" in outcome.err) == (2, True, False)
    assert [path.name for path in Path().iterdir()] == ["people.csv"]


def test_stdin_and_a_closed_pipe(people):
    text = Path("people.csv").read_bytes()
    subprocess.run([PROGRAM, "train", "-", "-o", "model"], input=text, check=True)
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [PROGRAM, "predict", "model", "-"], input=text, stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert b"Error" not in done.stderr


def test_ctrl_c_exits_with_130_and_keeps_the_older_model(people):
    Path("model").write_text("older")
    endless = ["--label", "job", "--passes", "1000000000", "--checkpoint-every", "0"]
    with subprocess.Popen([PROGRAM, "train", "people.csv", "-o", "model", *endless]) as process:
        while not Path("model.checkpoint").exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
    assert (process.returncode, Path("model").read_text()) == (130, "older")
    assert load("model.checkpoint").learner.visits > 0


@pytest.mark.parametrize("start", ["import greedy", "exec(open('greedy.py').read())"])
def test_a_library_cannot_swallow_ctrl_c(tmp_path, start):
    (tmp_path / "greedy.py").write_text(
        "import signal\ntry: signal.raise_signal(signal.SIGINT)\nexcept BaseException: pass"
    )
    script = f"""if True:
        import signal, sys, time
        from rosenblatt.cli import signals
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signals.listen()
        try:
            {start}
            for _ in range(500): time.sleep(0.01)
        except KeyboardInterrupt as stop:
            sys.exit(signals.exit_code(stop))
    """
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 130


@pytest.mark.parametrize(
    ("train", "test", "options", "least"),
    [
        ("adult.data.gz", "adult.test.gz", [], 0.850),
        ("banking77_train.csv", "banking77_test.csv", ["--label", "category"], 0.895),
    ],
)
def test_accuracy_on_real_files(cli, data, train, test, options, least):
    cli("train", data / train, "-o", "model", *options)
    assert cli("evaluate", "model", data / test, "--json").json["accuracy"] >= least


def test_accuracy_on_spam(cli, data):
    lines = (data / "sms_spam_collection.tsv").read_text().split("\n")
    labels, texts = zip(*(line.split("\t") for line in lines), strict=True)
    assert (
        cross_val_score(
            make_pipeline(TextFeatures(), Perceptron()), list(texts), list(labels)
        ).mean()
        > 0.98
    )
    cli("train", data / "sms_spam_kaggle.csv", "--label", "v1", "-o", "model")
    assert "v2:£" in cli("inspect", "model").out


def test_sparse_features_are_scaled_by_size_and_rarity(cli):
    rows = (f"{n % 2} 1:{800 * (n % 2)} 2:1 {n + 10}:1\n" for n in range(1296))
    Path("rows").write_text("".join(rows))
    cli("train", "rows", "-o", "model")
    weights = cli("inspect", "model", "--top", 0, "--json").json["weights"]
    scale = {one["feature"]: one["scale"] for one in weights}
    assert (scale["1"] / scale["2"], scale["2"] / scale["10"]) == pytest.approx((800, 6))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("new.txt", "win cash now,ok\nsee you | later\n"),
        ("new.csv", "win cash now,ok\nsee you later,ok\n"),
        ("new.csv", "message,sender\nwin cash now,bob\nsee you later,al\n"),
        ("new.csv", "message\nwin cash, now\nsee you later\n"),
    ],
)
def test_a_text_model_finds_the_text(cli, name, content):
    Path("sms.tsv").write_text("spam\twin cash prize now today\nham\tok see you later on\n" * 3)
    cli("train", "sms.tsv", "-o", "model")
    Path(name).write_text(content)
    assert predictions(cli, "model", name) == ["spam", "ham"]


def test_predict_reads_other_spellings_and_refuses_shifted_columns(cli, people):
    Path("flags.csv").write_text("f,label\nTrue,True\nFalse,False\n")
    cli("train", "flags.csv", "-o", "flags")
    Path("new.csv").write_text("f\n0,9\n0,1\n")
    assert predictions(cli, "flags", "new.csv") == ["True", "False"]
    assert load("flags").predict({"f": 1}).tolist() == [True]
    assert load("flags").score([{"f": True}, {"f": False}], [1, 0]) == 1
    cli("train", "people.csv", "-o", "model")
    Path("shifted.csv").write_text("30,cook,poor\n")
    assert (
        "Cells of age that are not a number: 1 of 1" in cli("predict", "model", "shifted.csv").err
    )


def test_a_model_in_read_only_memory_maps_predicts(cli, people):
    cli("train", "people.csv", "-o", "model")
    joblib.dump(load("model"), "pickled")
    mapped = joblib.load("pickled", mmap_mode="r")
    assert mapped.predict(people).tolist() == load("model").predict(people).tolist()


def test_progress_shows_only_on_a_terminal(people):
    screen, terminal = os.openpty()
    command = [PROGRAM, "train", "people.csv", "-o", "model"]
    with subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm"}):
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # how a terminal reports its end
            while part := os.read(screen, 1 << 16):
                shown += part
    os.close(screen)
    assert b"rows/s" in shown
    assert b"rows/s" not in subprocess.run(command, capture_output=True, check=True).stderr


def test_keep_case_tells_labels_and_categories_apart(cli):
    Path("case.csv").write_text("gene,label\n" + "Aa,M\naa,m\nAA,f\n" * 3)
    merged = cli("train", "case.csv", "-o", "model", "--json").json
    kept = cli("train", "case.csv", "-o", "model", "--keep-case", "--json").json
    assert (len(merged["classes"]), merged["features"]) == (2, 1)
    assert (sorted(kept["classes"]), kept["features"]) == (["M", "f", "m"], 3)
    assert [row["prediction"] for row in cli("predict", "model", "case.csv").csv[:3]] == list("Mmf")


def test_a_named_encoding(cli):
    Path("russian.csv").write_bytes(
        ("x,label\n" + "1,{}\n2,{}\n".format("да", "нет") * 3).encode("koi8-r")
    )
    command = ("train", "russian.csv", "-o", "model", "--json", "--encoding")
    assert cli(*command, "koi8-r").json["classes"] == ["да", "нет"]
    assert "--encoding" in cli(*command, "no-such").err


def test_too_many_crossed_features_are_refused(cli):
    words = " ".join(map(str, range(6000)))
    Path("wide.vw").write_text(f"1 |a {words} |b {words}\n-1 |a x |b y\n")
    assert "Cross something smaller" in cli("train", "wide.vw", "-o", "m", "--cross", "a,b").err


@pytest.mark.parametrize(
    ("other", "model"), [({}, "perceptron"), ({"town": "Oslo"}, "perceptron"), ({}, "mlp")]
)
def test_held_out_accuracy_is_fair_on_a_wide_table_of_unequal_classes(cli, genes, other, model):
    table = genes.assign(**other)
    table[:300].to_csv("train.csv", index=False)
    table[300:].to_csv("test.csv", index=False)
    options = ("--model", model, "--probabilities", "--json")
    held = cli("train", "train.csv", "-o", "model", *options).json["held_out"]
    fresh = cli("evaluate", "model", "test.csv", "--json").json
    assert held["accuracy"] == pytest.approx(fresh["accuracy"], abs=0.1)
    assert (
        np.median([float(row["probability"]) for row in cli("predict", "model", "test.csv").csv])
        > 0.6
    )


def test_gaps_and_subtotals_leave_identifiers_out(cli):
    rows = [f"{n or ''},C{n:03},{'' if n == 9 else n + 1},{n % 7},{n % 2}\n" for n in range(60)]
    for at in (20, 40):
        rows.insert(at, ",,,9000,\n")
    Path("t.csv").write_text("id,customer,counter,size,label\n" + "".join(rows))
    facts = cli("train", "t.csv", "-o", "model", "--json").json
    assert (facts["features"], load("model").encoder.columns[3].scale < 3) == (1, True)


def test_a_closed_pipe_is_no_invalid_certificate(cli):
    Path("t.csv").write_text("x,label\n" + "1,a\n2,b\n" * 50_000)
    cli("train", "t.csv", "-o", "model")
    command = [sys.executable, "-m", "rosenblatt", "predict", "model", "t.csv", "-q"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("command", ["--version", "check people.csv --time-limit 1e-9"])
def test_a_result_that_cannot_be_printed_is_an_error(people, command):
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run([PROGRAM, *command.split()], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, b"No space" in done.stderr) == (2, True)


def test_a_first_text_that_is_taken_as_a_header_is_reported(cli):
    Path("t.tsv").write_text("spam\twin cash now, my friend\nham\tsee you at the station\n" * 9)
    cli("train", "t.tsv", "-o", "model", "--no-header", "--label", 1, "--text", 2)
    Path("new.txt").write_text("message\nwin cash\nsee you\n")
    outcome = cli("predict", "model", "new.txt")
    assert (len(outcome.csv), "taken as a header" in outcome.err) == (2, True)
    assert len(cli("predict", "model", "new.txt", "--no-header").csv) == 3


def test_probabilities_are_refused_on_resuming_before_any_work(cli):
    Path("d.csv").write_text("x,label\n" + "".join(f"{x},{x % 3 > 0}\n" for x in range(40)))
    cli("train", "d.csv", "-o", "model")
    Path("d.csv").write_text("")
    refused = cli("train", "d.csv", "-o", "more", "--resume", "model", "--probabilities")
    assert "--resume cannot add --probabilities" in refused.err
