"""Flags in, one call into the API, output."""
