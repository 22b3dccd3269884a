"""Other tools' formats for tracks and boxes."""
