"""The thesis's method, Stochastic Graduated Graph Approximation (SGGA), and its relatives.

With all other labels held fixed, one row of a picture is a chain, and dynamic programming finds its best
labels exactly. Block ICM does that for each row and column in turn, and soon sticks in a local minimum. SGGA
first drops all the *cross edges*, which join one line to another, and then puts a growing random share of
them back. So the early moves are large, and the late ones minimise the true energy.

A *sweep* draws a random subgraph, and then takes the lines of one direction in turn. For each line it

1. adds the cost of each kept cross edge to the node's own, with the far end's label fixed (eq. 4.6);
2. passes a message along the line, which gives each node its cumulative costs (eq. 4.8);
3. walks back, and gives each node its cheapest label, given the one just chosen.

An *iteration* is four sweeps (down, right, up and left) that keep the same share of the cross edges.

Read these files in order. They are the whole method, on any graph. Equation numbers are the thesis's.

| file         | what it does                                                                         |
|--------------|--------------------------------------------------------------------------------------|
| sgga.py      | Algorithm 1: the loop over iterations and sweeps                                     |
| schedule.py  | the share of the cross edges that each iteration keeps                               |
| subgraph.py  | which edges those are, in one sweep                                                  |
| scanlines.py | the lines of each direction; chooses between paths.py and bands.py; a run's work     |
| paths.py     | the lines of any graph. Each is a tree without branches, and so goes to trees.py     |
| trees.py     | steps 1 to 3 in plain loops. One message of step 2 is in messages/convolution.py     |
| block_icm.py | sweeps that keep every edge: a method of its own, and the end of each run of SGGA    |

On a grid, SGGA takes the same three steps on 16 lines at once, which is about ten times as fast:

| bands.py      | lays the grid out so that 16 lines lie side by side in the lanes of a vector        |
| band_sweep.py | steps 1 to 3 on vectors                                                             |
| band_edges.py | the costs of 16 edges, and the messages through them                                |

Two variants:

| stga.py   | Algorithm 2: random trees in place of lines                                             |
| guided.py | not in the thesis: a dropped edge contributes its TRW-S message instead of nothing      |
"""
