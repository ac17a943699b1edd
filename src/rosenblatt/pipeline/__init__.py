"""From files to a trained model, and from a model to predictions."""
