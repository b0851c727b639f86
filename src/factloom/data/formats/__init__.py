"""Markdown from PDF, Word and HTML files."""
