"""The application: the `sgga` command, the notebook runner, the book, and the verdicts on the thesis."""
