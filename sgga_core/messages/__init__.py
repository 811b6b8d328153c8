"""Message passing: TRW-S, belief propagation and mean field."""
