"""From a `Log` to a policy and its estimated value, through the model counted from the rows."""
