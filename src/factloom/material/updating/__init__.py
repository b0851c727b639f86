"""Go on from an earlier run: what has changed, and which of its material still holds."""
