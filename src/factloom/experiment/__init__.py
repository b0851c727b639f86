"""Recipes, stages in order, and arms by seeds."""
