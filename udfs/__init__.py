"""Spark adapters for the stages in dpa."""
