"""Rows from every kind of table, with each cell as it was typed."""
