"""Graph cuts: max-flow, QPBO, and the moves that are built on them."""
