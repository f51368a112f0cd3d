"""The stages of a run. Each turns its records into steps, which own their tables and scratch."""
