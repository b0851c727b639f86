"""Write a taught model for other tools."""
