"""Plot and image counts into a run's flights and their headline figures."""
