"""Making and judging models: datasets, the trainer and the detector put together."""
