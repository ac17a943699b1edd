import ast
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import rosenblatt

ROOT = Path(rosenblatt.__file__).parent
LAYERS = [
    {"core"},
    {"files"},
    {"features"},
    {"perceptron", "proofs", "feedforward", "recurrent", "symmetric"},
    {"estimators", "pipeline"},
    {"report", "distributed", "loading"},
    {"cli"},
    {"__main__"},
]
HEIGHT = {package: height for height, layer in enumerate(LAYERS) for package in layer}
ONLY_IMPORTERS = {
    "sklearn": {"estimators", "cli/demo"},
    "torch": {"recurrent"},
    "dask": {"distributed"},
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.split(".")


def test_imports_point_down():
    faults = []
    for path in sorted(set(ROOT.rglob("*.py")) - {ROOT / "__init__.py"}):
        name = path.relative_to(ROOT).with_suffix("").as_posix()
        package = name.split("/")[0]
        for library, *inside in imports(path):
            ours = library == "rosenblatt" and inside and inside[0] != package
            if (ours and HEIGHT[inside[0]] >= HEIGHT[package]) or (
                library in ONLY_IMPORTERS and not ONLY_IMPORTERS[library] & {package, name}
            ):
                faults.append((name, library, *inside))
    assert not faults


@pytest.mark.parametrize(
    ("commands", "unwanted"),
    [
        ([["--help"]], {"numpy", "numba", "pyarrow"}),
        ([["train", "d.csv", "-o", "m"], ["predict", "m", "d.csv"]], {"sklearn", "torch"}),
    ],
)
def test_the_command_line_loads_only_what_it_needs(tmp_path, commands, unwanted):
    (tmp_path / "d.csv").write_text("x,label\n1,a\n2,b\n")
    script = (
        "import sys; from rosenblatt.cli.app import run\n"
        f"assert not any(map(run, {commands})); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert not unwanted & set(loaded.splitlines()[-1].split())


def test_compiled_loops_call_no_array_functions():
    """Loading a cached loop that calls one imports Numba's compiler and SciPy's BLAS: 0.2 s."""
    called = {
        call.func.attr
        for path in ROOT.rglob("*.py")
        for loop in ast.walk(ast.parse(path.read_text()))
        if any(ast.unparse(mark).startswith("jit") for mark in getattr(loop, "decorator_list", []))
        for call in ast.walk(loop)
        if isinstance(call, ast.Call) and re.fullmatch(r"np\.\w+", ast.unparse(call.func))
    }
    assert "float32" in called
    assert not {name for name in called if not isinstance(getattr(np, name), np.ufunc | type)}


def test_every_public_name_loads_without_the_extras():
    script = (
        "import sys; sys.modules.update(torch=None, matplotlib=None, PIL=None, distributed=None)\n"
        "import rosenblatt; from rosenblatt import *\n"
        "assert all(callable(globals()[name]) for name in rosenblatt.__all__)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
