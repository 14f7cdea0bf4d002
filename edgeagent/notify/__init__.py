"""Reaches a person, once for each incident."""
