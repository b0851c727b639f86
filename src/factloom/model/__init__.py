"""Load a model, phrase prompts for it, and predict with it."""
