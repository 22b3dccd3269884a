"""The third step: from stored indexes and looks to results. It reads no video."""
