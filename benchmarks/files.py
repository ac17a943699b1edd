"""File to saved model, and to predictions, as whole processes. Peers are in peers.py.

The inputs are generated once, in ROSENBLATT_SCRATCH (3.2 GB); `memory` spills 8 GB more.
"""

import functools
import json
import subprocess

import numpy as np
import synthetic
from harness import (
    PEER,
    ROSENBLATT,
    SCRATCH,
    best_process,
    duration,
    process,
    real_data,
    report,
    report_speed,
    run,
    vowpal_wabbit,
)

MODEL, OUT = SCRATCH / "model", SCRATCH / "predictions"


def ours(verb, *arguments):
    return best_process(ROSENBLATT, verb, *arguments, "--quiet")


def our_accuracy(test):
    printed = subprocess.check_output([ROSENBLATT, "evaluate", MODEL, test, "--json", "--quiet"])
    return json.loads(printed)["accuracy"]


def in_turn(work, our_command, peer_command, must):
    """Vowpal Wabbit's single pass varies by half from run to run, so a few runs say little."""
    times = [[process(*command)[0] for command in (our_command, peer_command)] for _ in range(15)]
    for name, summary in (("median", np.median), ("best", np.min)):
        report_speed(f"{work}, {name} of {len(times)}", *summary(times, axis=0), must)


def compare(work, peer, data, passes, must, peer_data=None, predict=True):
    program = vowpal_wabbit() if peer == "vw" else PEER
    train, test = data
    peer_train, peer_test = peer_data or data
    ours("train", test, "-o", MODEL, "--passes", 1)  # compiles
    ours("predict", MODEL, test, "-o", OUT)
    for path in {train, peer_train}:
        process("cat", path)  # into the page cache
    peer_model, title = SCRATCH / f"{peer}.model", f"{work}, {passes} pass{'es' * (passes > 1)}"
    our_work = ("train", train, "-o", MODEL, "--passes", passes)
    peer_work = (*program, peer, "train", peer_train, peer_model, passes)
    if passes == 1:
        in_turn(title, (ROSENBLATT, *our_work, "--quiet"), peer_work, must)
    else:
        report_speed(f"{title}, {peer}", ours(*our_work)[0], peer_seconds(*peer_work), must)
    process(*program, peer, "predict", peer_test, peer_model, OUT)
    labels = synthetic.labels_of(test)
    mine, theirs = our_accuracy(test), np.mean(np.array(OUT.read_text().split()) == labels)
    target = ("no worse", mine >= theirs) if peer == "vw" else ("", None)
    report("- test accuracy", f"{mine:.4f}", f"{theirs:.4f}", "", *target)
    if predict:
        peer_time = peer_seconds(*program, peer, "predict", peer_train, peer_model, OUT)
        report_speed("- predict", ours("predict", MODEL, train, "-o", OUT)[0], peer_time, 2)


@functools.cache
def peer_seconds(*command):
    return best_process(*command)[0]


def sparse(passes):
    vowpal = synthetic.sparse("vw")
    for form, data in (("VW", vowpal), ("svmlight", synthetic.sparse("svm"))):
        compare(f"1 GB of {form}", "vw", data, passes, 2, vowpal, predict=passes == 1)


def sparse_once():
    sparse(1)


def sparse_five():
    sparse(5)


def text_hashing():
    compare("100 MB of text, 20 classes", "hashing", synthetic.text(), 5, 8)


def text_fasttext():
    compare("100 MB of text, 20 classes", "fasttext", synthetic.text(), 5, 2)


def table():
    compare("1 GB of mixed CSV", "pandas", synthetic.table(), 5, 3)


def memory():
    for form, (path, _) in (("svmlight", synthetic.sparse("svm")), ("CSV", synthetic.table())):
        for copies in (1, 10):  # the same file, given ten times, is 10 GB of input
            seconds, peak = ours("train", *[path] * copies, "-o", MODEL, "--passes", 2)
            result = f"peak {peak / 1e6:,.0f} MB"
            report(
                f"{copies} GB of {form}, 2 passes",
                duration(seconds),
                "",
                result,
                "1 GB",
                peak < 1e9,
            )


def accuracy():
    from sklearn.model_selection import cross_val_score
    from sklearn.pipeline import make_pipeline

    from rosenblatt import Perceptron, TextFeatures

    banking = ("banking77_train.csv", "banking77_test.csv", "--label", "category")
    for work, (train, test, *options), must in (
        ("adult, raw files", ("adult.data.gz", "adult.test.gz"), 0.850),
        ("banking77", banking, 0.895),
        ("banking77, --char-ngrams", (*banking, "--char-ngrams"), 0.895),
    ):
        ours("train", real_data(train), "-o", MODEL, *options)
        score = our_accuracy(real_data(test))
        report(f"Test accuracy, {work}", f"{score:.4f}", "", "", must, score >= must)
    lines = real_data("sms_spam_collection.tsv").read_text().split("\n")
    labels, texts = map(list, zip(*(line.split("\t") for line in lines), strict=True))
    score = cross_val_score(make_pipeline(TextFeatures(), Perceptron()), texts, labels).mean()
    report("Accuracy, SMS spam, 5-fold", f"{score:.4f}", "", "", 0.98, score >= 0.98)


if __name__ == "__main__":
    SCRATCH.mkdir(parents=True, exist_ok=True)
    run(sparse_once, sparse_five, text_hashing, text_fasttext, table, memory, accuracy)
