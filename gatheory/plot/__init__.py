"""Pictures of curves and of verdicts."""
