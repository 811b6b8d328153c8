"""Questions about the distribution P(x) = exp(-E(x) / temperature) / Z.

| file           | does                                                                           |
|----------------|--------------------------------------------------------------------------------|
| `queries.py`   | `marginals`, `sample` and `best_labelings`: they check, and choose a method    |
| `exactly.py`   | plans an elimination that fits the time, runs it, or says why it is refused    |
| `estimates.py` | the estimates, and how the default chooses among them and checks them          |
| `joints.py`    | the joint probabilities of edges and factors, as the user gets them            |
| `starts.py`    | a labeling of finite energy, for the methods that need one to start from       |
"""

from sgga_core.driver.marginals import Marginals
from sgga_core.inference.queries import METHODS, best_labelings, marginals, sample

__all__ = ["METHODS", "Marginals", "best_labelings", "marginals", "sample"]
