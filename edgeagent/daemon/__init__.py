"""The running agent: a pure pipeline, and the loop that connects it to the broker and the clock."""
