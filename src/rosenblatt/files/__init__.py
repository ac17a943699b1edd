"""Readers of data files, and the model file."""
