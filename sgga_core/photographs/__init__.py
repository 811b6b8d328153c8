"""A picture of any size in, the answer out: the problem builders, solved in overlapping tiles.

Each call passes further options, such as `method` and `seed`, to `solve`. A `time_limit` is for all tiles
together. Ctrl-C raises KeyboardInterrupt, since half a picture is no answer.
"""

from sgga_core.photographs.deblurring import deblur
from sgga_core.photographs.denoising import denoise
from sgga_core.photographs.depth import disparity
from sgga_core.photographs.refinement import learn_refinement, refine, refinement_model
from sgga_core.photographs.regions import cut_out, segment

__all__ = [
    "cut_out",
    "deblur",
    "denoise",
    "disparity",
    "learn_refinement",
    "refine",
    "refinement_model",
    "segment",
]
