"""The writer that ships with factloom: Flan-T5 with an adapter of our own."""
