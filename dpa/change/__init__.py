"""Things left, taken or moved: lasting differences in what a camera sees."""
