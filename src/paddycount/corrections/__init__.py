"""A user's marks into corrected boxes and a measured error."""
