"""A model and a dataset into figures, with no PyTorch."""
