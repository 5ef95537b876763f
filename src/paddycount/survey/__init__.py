"""Many inputs into one resumable run."""
