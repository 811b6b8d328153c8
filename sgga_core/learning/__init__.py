"""Energies that are linear in their weights, and learning those weights from examples.

| file            | does                                                                       |
|-----------------|----------------------------------------------------------------------------|
| `fitting.py`    | `learn`: it checks, chooses each weight's unit and sign, and runs a method |
| `margin.py`     | the structured support vector machine, by cutting planes                   |
| `likelihood.py` | maximum likelihood, by L-BFGS                                              |
| `problem.py`    | the checked examples, and all else that the two methods are given          |
| `sums.py`       | `combine`: the weighted sum of models                                      |
"""

from sgga_core.learning.fitting import learn
from sgga_core.learning.sums import combine

__all__ = ["combine", "learn"]
