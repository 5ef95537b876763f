"""Files into pixels and camera geometry."""
