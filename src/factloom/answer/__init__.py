"""Put questions to a model, from memory or with search."""
