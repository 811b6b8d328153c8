"""The energy: its graph, its tables, the ways to build one, and its analysis. It knows no solver."""
