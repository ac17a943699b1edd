import csv
import io
import json
import os
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets. Tests that need it skip without it."""
    folder = os.environ.get("ROSENBLATT_DATA")
    if not folder:
        pytest.skip("ROSENBLATT_DATA is not set")
    return Path(folder)


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    @property
    def csv(self):
        assert self.code == 0, self.err
        return list(csv.DictReader(io.StringIO(self.out)))


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Run the command line in this process, inside a fresh folder."""
    from rosenblatt.cli.app import run

    monkeypatch.chdir(tmp_path)

    def invoke(*arguments):
        capfd.readouterr()
        code = run([str(argument) for argument in arguments])
        return Outcome(code, *capfd.readouterr())

    return invoke


@contextmanager
def _on_loopback(workers):
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def start_cluster():
    return _on_loopback


@pytest.fixture(scope="session")
def client():
    """The client of two worker processes."""
    with _on_loopback(2) as client:
        yield client


@pytest.fixture(scope="session")
def genes():
    """600 rows of 1,500 columns, a fifth of them in one class."""
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(0)
    y = (random.random(600) < 0.2).astype(int)
    X = random.normal(size=(600, 1500)) + np.outer(y, np.arange(1500) < 50) * 0.7
    return pd.DataFrame(X.round(1)).add_prefix("gene").assign(label=y)
