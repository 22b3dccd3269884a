"""Running stage functions in guarded worker processes."""
