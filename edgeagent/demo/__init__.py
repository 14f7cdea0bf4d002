"""A broker, a simulated plant and the real agent, all on loopback."""
