"""Checking and correcting a run in the browser, and teaching the model from that."""
