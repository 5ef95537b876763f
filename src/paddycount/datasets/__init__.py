"""Label formats into one dataset type; metrics."""
