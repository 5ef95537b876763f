"""Plot counts into heading dates, yield and the trial's tables."""
