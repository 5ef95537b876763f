"""Clicks on the imagery into plots and quadrats: the page of `paddycount plots`."""
