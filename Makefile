PYTHON ?= python3

.PHONY: demo test bench

demo: .venv-demo/ready
	.venv-demo/bin/rosenblatt demo

test: .venv/ready
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	OMP_NUM_THREADS=1 .venv/bin/pytest -q -n auto --maxprocesses 4 --dist loadfile

# One script with `make bench ONLY=perceptron`; see docs/benchmarks.md.
ONLY ?= perceptron files survey separability hand_made networks recurrent symmetric report cluster
bench: .venv/ready .venv-vw/ready
	.venv/bin/pip install -q -r benchmarks/requirements.txt
	for name in $(ONLY); do .venv/bin/python benchmarks/$$name.py || exit; done

.venv-demo/ready: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/pip install -q -c requirements-dev.txt -e '.[plot]'
	touch $@

# A peer with no build for Python 3.15. Where there is no 3.14 either, its cases are skipped.
.venv-vw/ready:
	-python3.14 -m venv .venv-vw && .venv-vw/bin/pip install -q vowpalwabbit==9.11.9 && touch $@

.venv/ready: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	.venv/bin/pip install -q -r requirements-dev.txt -e '.[dask,plot,rnn]'
	touch $@
