"""Pictures in, an MRF out. A picture is a path or an array."""

from sgga_core.problems.blur import deconvolution, gaussian_kernel
from sgga_core.problems.colour import inpainting, palette, segmentation
from sgga_core.problems.disparity import count_disparities, stereo
from sgga_core.problems.noise import noise_level, restoration
from sgga_core.problems.strokes import scribbles

__all__ = [
    "count_disparities",
    "deconvolution",
    "gaussian_kernel",
    "inpainting",
    "noise_level",
    "palette",
    "restoration",
    "scribbles",
    "segmentation",
    "stereo",
]
