"""Measuring what a planner loses by not looking at every frame."""
