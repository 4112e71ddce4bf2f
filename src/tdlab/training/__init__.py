"""Learning from experience: runs, agents and logs."""
