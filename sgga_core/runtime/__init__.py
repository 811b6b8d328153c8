"""The compiler's decorators, vectors, threads and the clock. It imports nothing else of ours."""
