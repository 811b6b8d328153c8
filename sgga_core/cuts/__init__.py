"""Graph cuts: max-flow, QPBO, and the moves that are built on them.

Read from the top down. Each file uses only those below it.

| file            | what it does                                                                      |
|-----------------|-----------------------------------------------------------------------------------|
| `direct.py`     | the public `sg.max_flow`, `sg.qpbo` and `sg.fuse`                                 |
| `expansion.py`  | alpha-expansion: a fusion move with each label in turn                            |
| `swap.py`       | alpha-beta swap                                                                   |
| `binary.py`     | models in which no node has more than two labels to consider                      |
| `proposals.py`  | constant and shifted labelings, to fuse with                                      |
| `fusion.py`     | the fusion move: every node keeps its label or takes a proposed one               |
| `crossover.py`  | the mixture of two labelings that needs no cut                                    |
| `moves.py`      | turns a choice between two labels at each node into a graph, and keeps it current |
| `qpbo.py`       | decides what it can where that choice is not submodular                           |
| `parallel.py`   | shares one cut among threads                                                      |
| `maxflow.py`    | the max-flow algorithm. No other file knows its search state                      |
| `augmenting.py` | its first phase, which does the short paths                                       |
| `graph.py`      | the residual graph, which is all that passes between the algorithm and the rest   |
"""
