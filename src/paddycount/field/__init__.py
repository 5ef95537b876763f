"""Boxes into agronomy."""
