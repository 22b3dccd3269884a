"""Crops of events with their embeddings, and ranking events by them."""
