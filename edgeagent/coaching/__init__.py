"""Training on the device: a stream starts under the default detector, and earns a model of its own."""
