"""All jitted code: arrays in, arrays out. Nothing here checks its input."""
