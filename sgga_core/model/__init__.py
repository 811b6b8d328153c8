"""The energy: its graph, its tables, and the ways to build one. It knows no solver."""
