"""What operators tell the agent, from the page, the command line or the feedback topic, and its effects."""
