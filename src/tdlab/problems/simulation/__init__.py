"""What tdlab finds out about a simulator before it learns from it."""
