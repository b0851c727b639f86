"""Drills: questions made from a text's own words, by rules for English."""
