"""What rules are made of: values, traces, windows, exploration and schedules."""
