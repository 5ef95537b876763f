"""One reader for each label format. Each yields the labels of one image at a time."""
