"""Questions that a model writes, each checked against the text."""
