"""Local search and sampling. All but MCMC-GD take a factor graph as well as an MRF.

The classic methods, in the order to read them:

| file              | holds                                                                   |
|-------------------|-------------------------------------------------------------------------|
| `conditionals.py` | a node's costs given all other labels, for either kind of model         |
| `icm.py`          | "icm": each node takes its cheapest label                               |
| `heat_bath.py`    | a chain in which each node draws its label instead                      |
| `temperatures.py` | the temperatures that suit a model's costs                              |
| `annealing.py`    | "annealing": that chain, cooled                                         |
| `mcmc_gd.py`      | "mcmc_gd": several such chains, and moves towards other solvers' answers |
| `gibbs.py`        | marginals, log Z and samples, from the chains of `gibbs_chains.py`      |

The default's sampler, from the outside in:

| file           | holds                                                          |
|----------------|----------------------------------------------------------------|
| `sampler.py`   | a turn: two chains, and the best of what they find             |
| `cooling.py`   | one chain, and how it sets its temperature and its penalties   |
| `moves.py`     | its state, and moves of one node                               |
| `clusters.py`  | a move in which two labels trade places within a cluster       |
| `ejections.py` | a move of one node, to which its neighbours give way           |
| `landscape.py` | the model as it reads it                                       |
"""
