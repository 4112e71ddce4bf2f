"""`explain`: the updates themselves, as a table, in the terminal and as a page."""
