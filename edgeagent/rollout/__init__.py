"""Bundles in a running agent: shadow, going live, and rolling back."""
