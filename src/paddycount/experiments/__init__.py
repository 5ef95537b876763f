"""A dataset into the paper's tables."""
