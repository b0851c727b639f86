"""The run folder: its manifest, atomic writes and records. No torch."""
