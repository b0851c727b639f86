"""One interface to a model that writes: local, or an endpoint."""
