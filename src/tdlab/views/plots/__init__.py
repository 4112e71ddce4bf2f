"""Matplotlib pictures of results. Each function takes axes, or makes them, and returns them."""
