"""The peers of files.py, each as its documentation would have a user run it.

python peers.py PEER train DATA MODEL PASSES
python peers.py PEER predict DATA MODEL OUT
"""

import pickle
import sys
from functools import partial
from pathlib import Path


def labelled_lines(path):
    lines = Path(path).read_text().replace("__label__", "").splitlines()
    return zip(*(line.split(" ", 1) for line in lines), strict=True)


def vw(verb, data, model, last):
    from vowpalwabbit import Workspace

    if verb == "predict":
        options = f"-t -i {model} -p {last}"
    else:
        cache = f"--passes {last} -k --cache_file {model}.cache --holdout_off" * (last != "1")
        options = f"-b 22 --loss_function logistic -f {model} {cache}"
    workspace = Workspace(f"--quiet --binary -d {data} {options}")
    workspace.finish()
    Path(f"{model}.cache").unlink(missing_ok=True)


def fasttext(verb, data, model, last):
    import fasttext

    if verb == "train":
        settings = {"epoch": int(last), "wordNgrams": 2, "lr": 0.5, "thread": 2, "verbose": 0}
        fasttext.train_supervised(data, **settings).save_model(model)
    else:
        labels = fasttext.load_model(model).predict(Path(data).read_text().splitlines())[0]
        Path(last).write_text("\n".join(best[0].removeprefix("__label__") for best in labels))


def scikit_learn(verb, model, last, X, y, features):
    from sklearn.linear_model import Perceptron
    from sklearn.pipeline import make_pipeline

    if verb == "train":
        pipeline = make_pipeline(features, Perceptron(max_iter=int(last), tol=None, n_jobs=2))
        Path(model).write_bytes(pickle.dumps(pipeline.fit(X, y)))
    else:
        Path(last).write_text("\n".join(pickle.loads(Path(model).read_bytes()).predict(X)))


def hashing(verb, data, model, last):
    from sklearn.feature_extraction.text import HashingVectorizer

    labels, texts = labelled_lines(data)
    scikit_learn(verb, model, last, texts, labels, HashingVectorizer(ngram_range=(1, 2)))


def pandas(verb, data, model, last):
    import pandas as pd
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    readers = {
        ".parquet": pd.read_parquet,
        ".jsonl": partial(pd.read_json, lines=True, engine="pyarrow"),
        ".xlsx": partial(pd.read_excel, engine="calamine"),
    }
    frame = readers.get(Path(data).suffix, partial(pd.read_csv, engine="pyarrow"))(data)
    features = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector("number")),
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector("category")),
    )
    scikit_learn(verb, model, last, frame, frame.pop("label"), features)


if __name__ == "__main__":
    {peer.__name__: peer for peer in (vw, fasttext, hashing, pandas)}[sys.argv[1]](*sys.argv[2:])
