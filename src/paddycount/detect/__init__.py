"""Pixels into boxes."""
