"""Recording the updates of the real rules as they run, for `explain`."""
