"""A run: its limits, its results, and what a solver says to it. It knows no method."""
