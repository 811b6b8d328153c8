"""The house style: one name, colour and line a method, and figures that stay legible in a paper."""

import matplotlib as mpl
from cycler import cycler

# Okabe and Ito's colour-blind safe set, with its faint yellow last.
PALETTE = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442"]

# No palette keeps this many apart for every reader, so methods of like colour differ in their line.
_METHODS = {
    "sgga": ("SGGA", "#D55E00", "-"),
    "sgga_rho0": ("SGGA, ρ = 0", "#E69F00", "--"),
    "block_icm": ("Block ICM", "#777777", "--"),
    "guided": ("Guided SGGA", "#000000", "-"),
    "trws": ("TRW-S", "#0072B2", "-"),
    "bp": ("BP", "#56B4E9", "-."),
    "expansion": ("α-expansion", "#009E73", "-"),
    "swap": ("αβ-swap", "#117733", ":"),
    "stga": ("STGA", "#CC79A7", "-."),
    "mcmc_gd": ("MCMC-GD (reconstruction)", "#332288", ":"),
    "annealing": ("Annealing", "#882255", "--"),
    "annealing_fast": ("Fast annealing", "#999933", "-."),
    "annealing_slow": ("Slow annealing", "#882255", "--"),
    "icm": ("ICM", "#AAAAAA", ":"),
}
METHOD_NAMES = {method: name for method, (name, _, _) in _METHODS.items()}
METHOD_COLOURS = {method: colour for method, (_, colour, _) in _METHODS.items()}
METHOD_LINES = {method: line for method, (_, _, line) in _METHODS.items()}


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
    mpl.rc("pdf", fonttype=42)  # publishers refuse the default Type 3 fonts
