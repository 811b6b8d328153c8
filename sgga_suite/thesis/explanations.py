"""What the notebook why_numbers_differ leaves in a folder: its tables for the paper, and a page's section."""

from pathlib import Path

import pandas as pd

from sgga_core.lab import tables

NOTEBOOK = "why_numbers_differ"
# The tables by file name, with their captions. A stand-in's files have other names, and explain nothing.
TABLES = {
    "why_venus_true_model": "Venus, with each method on the true energy. SGGA has seed 0.",
    "why_venus_other_costs": "TRW-S minimises other pairwise costs, and is scored by Venus's true energy.",
    "why_venus_potts": "Two more tests of the Potts cost of weight 50: a longer run, and BP.",
    "why_ring_trees": "STGA on the ring, with other starts and fewer trees. Means over the seeds.",
    "why_penguin_variants": "Guesses at the thesis's Penguin. One of so many was likely to come close.",
}
FIGURES = {  # each has the name of the table that it follows
    "why_venus_other_costs": "Venus's true energy while TRW-S minimises each of those costs.",
    "why_ring_trees": "STGA's labelings of the ring. A pixel that no tree has visited keeps label 0, orange.",
}
COLUMNS: tables.Columns = {
    "method": tables.COLUMNS["method"],
    "setting": ("Setting", str),
    "energy": ("True energy", "{:,.0f}".format),
    "thesis_energy": ("Thesis", "{:,.0f}".format),
    "off_percent": ("Off by, %", "{:+.1f}".format),
}


def read(folder: Path, since: float = 0.0) -> dict[str, pd.DataFrame]:
    """Those of the tables that were written since the time `since`."""
    paths = {name: folder / f"{name}.csv" for name in TABLES}
    return {
        name: pd.read_csv(path)
        for name, path in paths.items()
        if path.is_file() and path.stat().st_mtime >= since
    }


def section(folder: Path) -> str:
    """The tables and figures in Markdown."""
    parts = []
    for name, table in read(folder).items():
        parts.append(f"**Extra table.** {TABLES[name]} ([CSV]({name}.csv))")
        parts.append(tables.markdown(tables.formatted(table, COLUMNS)))
        if name in FIGURES and (folder / f"{name}.png").is_file():
            parts.append(f"![{FIGURES[name]}]({name}.png)")
            parts.append(f"**Extra figure.** {FIGURES[name]}")
    return "\n\n".join(parts) or f"Not run. `sgga reproduce {NOTEBOOK}` makes it."
