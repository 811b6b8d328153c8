"""The thesis's method, Stochastic Graduated Graph Approximation (SGGA), and its relatives.

With all other labels held fixed, one row of a picture is a chain, and dynamic programming finds its best
labels exactly. Block ICM does that for each row and column in turn, and soon sticks in a local minimum. SGGA
first drops all the *cross edges*, which join one line to another, and then puts a growing random share of
them back. So the early moves are large, and the late ones minimise the true energy.

A *sweep* draws a random subgraph, and then takes the lines of one direction in turn. A line goes
through three stages:

1. add the cost of each kept cross edge to the node's own, with the far end's label fixed (eq. 4.6);
2. pass a message along the line, which gives each node its *cumulative costs*: for each of its labels, the
   least that the line up to there can cost (eq. 4.8);
3. walk back, and give each node its cheapest label, given the one just chosen.

An *iteration* is four sweeps (down, right, up and left) that keep the same share of the cross edges.
"Down" takes the rows from the top, so a row sees the new labels of the row above and the old ones below.

Read these files in order. They are the whole method, on any graph. Equation numbers are the thesis's.

| file          | what it does                                                                         |
|---------------|--------------------------------------------------------------------------------------|
| sgga.py       | Algorithm 1: the loop over iterations and sweeps                                     |
| schedule.py   | the share of the cross edges that each iteration keeps                               |
| subgraph.py   | which edges those are, in one sweep                                                  |
| scanlines.py  | the lines of each direction; chooses between paths.py and bands.py; a run's work     |
| paths.py      | the lines of any graph. Each is a tree without branches, and so goes to trees.py     |
| trees.py      | stages 1 to 3 in plain loops. One message of stage 2 is in messages/convolution.py   |
| block_icm.py  | sweeps that keep every edge: a method of its own, and the end of each run of SGGA    |

On a grid, SGGA takes the same three stages on 16 lines at once, which is about ten times as fast:

| file          | what it does                                                                         |
|---------------|--------------------------------------------------------------------------------------|
| bands.py      | lays the grid out so that 16 lines lie side by side in the lanes of a vector         |
| band_sweep.py | stages 1 to 3 on vectors                                                             |
| band_edges.py | the costs of 16 edges, and the messages through them                                 |

Two variants:

| file          | what it does                                                                         |
|---------------|--------------------------------------------------------------------------------------|
| stga.py       | Algorithm 2: random trees in place of lines                                          |
| guided.py     | not in the thesis: a dropped edge contributes its TRW-S message instead of nothing   |
"""
