"""Pictures in, an MRF out. A picture is a path or an array."""

from sgga_core.problems.blur import deconvolution, gaussian_kernel
from sgga_core.problems.colour import inpainting, palette, segmentation
from sgga_core.problems.disparity import stereo
from sgga_core.problems.noise import restoration

__all__ = [
    "deconvolution",
    "gaussian_kernel",
    "inpainting",
    "palette",
    "restoration",
    "segmentation",
    "stereo",
]
