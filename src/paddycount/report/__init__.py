"""A run into tables, layers and a page."""
