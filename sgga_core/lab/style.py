"""The house style: one name, colour and line a method, and figures that stay legible in a paper."""

from itertools import cycle, product
from typing import Any, NamedTuple

import matplotlib as mpl
from cycler import cycler

# Okabe and Ito's colour-blind safe set, with its faint yellow last.
PALETTE = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442"]
TRUETYPE: dict[Any, int] = {
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
}  # publishers refuse the default Type 3 fonts


class Look(NamedTuple):
    name: str
    colour: str
    line: str


# No palette keeps this many apart for every reader, so methods of like colour differ in their line.
LOOKS = {
    "auto": Look("Auto", "#AA4499", "-."),
    "exact": Look("Exact", "#999933", "--"),
    "sgga": Look("SGGA", "#D55E00", "-"),
    "block_icm": Look("Block ICM", "#777777", "--"),
    "guided": Look("Guided SGGA", "#000000", "-"),
    "trws": Look("TRW-S", "#0072B2", "-"),
    "bp": Look("BP", "#56B4E9", "-."),
    "expansion": Look("α-expansion", "#009E73", "-"),
    "swap": Look("αβ-swap", "#117733", ":"),
    "stga": Look("STGA", "#CC79A7", "-."),
    "mcmc_gd": Look("MCMC-GD (reconstruction)", "#332288", ":"),
    "annealing": Look("Annealing", "#882255", "--"),
    "icm": Look("ICM", "#AAAAAA", ":"),
}
METHOD_NAMES = {method: look.name for method, look in LOOKS.items()}
METHOD_COLOURS = {method: look.colour for method, look in LOOKS.items()}

_SPARE_COLOURS = ["#7B3FE4", "#E7298A", "#E6AB02", "#17BECF", "#66A61E", "#8C510A", "#B2182B", "#2F4B7C"]
_spares = cycle(product(["-", "--", ":", "-."], _SPARE_COLOURS))


def look(method: str) -> Look:
    """How a method is shown. A new name takes the next spare colour, and keeps it in later figures."""
    if method not in LOOKS:
        line, colour = next(_spares)
        LOOKS[method] = Look(method, colour, line)
    return LOOKS[method]


def apply() -> None:
    """Sizes suit a figure about 7 inches wide, a page's text width."""
    mpl.rc("figure", figsize=(7, 3.5), dpi=120, facecolor="white", titlesize=11)
    mpl.rc("figure.constrained_layout", use=True)
    mpl.rc("savefig", dpi=150, bbox="tight", pad_inches=0.04)
    mpl.rc("font", size=10)
    mpl.rc("axes", titlesize=10, axisbelow=True, prop_cycle=cycler(color=PALETTE))
    mpl.rc("axes.spines", top=False, right=False)
    mpl.rc("axes.formatter", useoffset=False, use_mathtext=True)
    mpl.rc("xtick", labelsize=9)
    mpl.rc("ytick", labelsize=9)
    mpl.rc("grid", color="#E4E4E4", linewidth=0.6)
    mpl.rc("legend", frameon=False, fontsize=9)
    mpl.rc("lines", linewidth=1.6, markersize=4)
    mpl.rc("image", cmap="viridis", interpolation="nearest")
    mpl.rcParams.update(TRUETYPE)
