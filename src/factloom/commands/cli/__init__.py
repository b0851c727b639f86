"""Arguments in, one API call, output."""
