"""Feed-forward networks. Backpropagation itself is in `backprop.py`."""
