"""Packet indexes and exact access to frames."""
