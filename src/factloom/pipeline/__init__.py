"""One run: plan, measure, train, record, resume."""
