"""The driver of a scan: what is pending, its waves, and their commits."""
