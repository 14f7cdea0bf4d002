"""From scores to alerts: when one fires and resolves, and what it says."""
