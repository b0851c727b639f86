"""Arms by seeds, at equal cost."""
