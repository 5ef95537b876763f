"""A seed into canopy images with exact truth."""
