"""Results made visible: plots, terminal output and pages."""
