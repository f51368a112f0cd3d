"""Stored curves of the shipped claims: simulated by this project, not digitised from the thesis."""
