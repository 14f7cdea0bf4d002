"""Measures detectors on files, through the engine that `detect` and `run` use."""
