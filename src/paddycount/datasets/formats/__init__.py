"""One reader for each label format. Each yields entries, and opens no image."""
