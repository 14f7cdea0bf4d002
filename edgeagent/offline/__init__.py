"""The engine and the trainers, fed from files."""
