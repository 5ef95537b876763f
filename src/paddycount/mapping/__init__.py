"""Boxes into panicles on the ground, each once."""
