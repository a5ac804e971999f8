"""From samples to bearings, with their bounds and their tracks."""
