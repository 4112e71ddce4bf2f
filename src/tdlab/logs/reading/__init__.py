"""From a table of steps to a checked `Log`."""
