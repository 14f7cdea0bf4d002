"""Sets the agent up as a systemd service."""
