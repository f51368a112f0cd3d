"""Maps from macroscopic state to macroscopic state. Equation numbers are from Rattray (1996)."""
