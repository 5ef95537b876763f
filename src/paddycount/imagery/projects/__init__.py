"""Photogrammetry projects into a solved camera for each photo. Start at `matching.py`."""
