"""Outlines into plots: reading, laying out, aligning and counting them."""
