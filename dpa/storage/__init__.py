"""Bytes in local folders and on S3."""
