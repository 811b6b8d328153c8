"""The default method: a list of stages and one stopping rule."""
