"""The expensive detectors, and what decides which of their boxes count."""
