"""The link to the broker, and the topics that the agent publishes."""
