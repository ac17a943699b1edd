"""Recurrent nets for text and for series. PyTorch is imported only when a net has to run on it."""
