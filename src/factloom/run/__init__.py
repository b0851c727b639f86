"""The run folder, its recipe, and the migration of what earlier releases stored. No torch."""
