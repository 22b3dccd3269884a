"""A video as a chain of binary states, seen through a cheap feature and a fallible detector."""
