"""Cheap evidence: the scene's background and what differs from it."""
