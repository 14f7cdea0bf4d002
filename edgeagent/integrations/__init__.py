"""Plugs the agent into what a site already runs: Home Assistant, Prometheus, and any tool that plots MQTT."""
