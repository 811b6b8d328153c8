"""When a lower bound proves a labeling optimal."""

from sgga_core.model.base import Labels, Model

# A gap below this share of the energy's size is put down to rounding. Sums in float64 stay far within it.
# Less would make message passing go on for longer, to close the last digits.
OPTIMAL = 1e-9
# Two sums of the same terms in another order differ by no more than this share of their value.
SUM_ROUNDING = 1e-13
# A sampled size is trusted only to rule a proof out, and only if the gap is so many times too wide.
SAMPLING_ERROR = 1000


def is_proved(model: Model, labels: Labels, energy: float, bound: float) -> bool:
    """Whether no labeling of this finite model can be lower than `energy`, but for rounding."""
    gap = energy - bound
    if gap <= 0:
        return True
    analysis = model.analysis
    rounding = SUM_ROUNDING * abs(energy)
    if gap + rounding < 1 - OPTIMAL and analysis.has_whole_costs:
        return True
    if gap > rounding + SAMPLING_ERROR * OPTIMAL * analysis.size(labels):
        return False
    return gap <= rounding + OPTIMAL * analysis.size(labels, sampled=False)
