"""Marked-up text. A library parses each format to HTML, which `visible` reduces to its text."""
