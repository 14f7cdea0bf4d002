"""`edgeagent learn`: from an export to the state of live streams."""
