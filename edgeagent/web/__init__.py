"""The operator's page. Its threads never touch the engine: like the command line, they ask the loop."""
