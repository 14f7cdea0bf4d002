"""Checkpoints and bundles: training them, storing them, and serving them with onnxruntime."""
