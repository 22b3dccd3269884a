"""What an archive holds: its videos, their cameras and their clock times."""
