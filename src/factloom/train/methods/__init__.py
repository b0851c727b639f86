"""The ideas that make facts stick, a file for each."""
