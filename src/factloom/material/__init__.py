"""The prepare step: documents to the items that training reads. No torch."""
