"""A run's model for other tools."""
