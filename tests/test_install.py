import os
import subprocess
import sys
from pathlib import Path


def test_the_wheel_runs_the_demo_outside_the_checkout(tmp_path):
    site = tmp_path / "site"
    install = ["install", "-q", "--no-deps", "--target", site, Path(__file__).parents[1]]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    assert (site / "rosenblatt" / "py.typed").exists()
    printed = subprocess.check_output(
        [sys.executable, site / "bin" / "rosenblatt", "demo"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site)},
        text=True,
    )
    assert "Accuracy on 114 rows: 9" in printed
    assert (tmp_path / "demo-report.html").exists()
    assert list((site / "rosenblatt" / "perceptron").rglob("*.nbi")), "the installed copy ran"
