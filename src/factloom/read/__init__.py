"""Read documents and questions. No torch."""
