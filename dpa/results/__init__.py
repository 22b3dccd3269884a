"""The stored Parquet results and their views."""
