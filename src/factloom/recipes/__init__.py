"""Settings, their files, and the shipped recipes. No torch."""
