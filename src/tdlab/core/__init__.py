"""The foundations: models, labels, value tables, policies, schedules and compilation."""
