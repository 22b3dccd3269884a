"""The stages of a scan, as plain functions, and their order."""
