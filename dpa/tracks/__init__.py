"""Following things from look to look, and counting them at lines and zones, on plain arrays."""
