"""A chat model as the writer."""
