"""Validated descriptions of a genetic algorithm and of its results."""
