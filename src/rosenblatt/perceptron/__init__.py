"""The perceptron. The learning rule itself is in `rule.py`."""
