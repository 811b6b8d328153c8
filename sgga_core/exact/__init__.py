"""Exact answers, by variable elimination (Dechter, "Bucket elimination", 1999).

To eliminate a node, add up all the tables that mention it, its *bucket*, and take the minimum over its
labels. That leaves one table over its neighbours, a *message*, which joins the bucket of the first of them to
go. With a soft minimum in place of the minimum, the same steps give log Z.

| file             | does                                                                        |
|------------------|-----------------------------------------------------------------------------|
| `pruning.py`     | strikes out the labels that no finite labeling has. Evidence is among them  |
| `orders.py`      | proposes orders in which to eliminate the nodes                             |
| `buckets.py`     | works out an order's tables, and so its time and memory, without any costs  |
| `search.py`      | tries orders for as long as that pays                                       |
| `parts.py`       | fits the tables into memory: part by part, and by conditioning              |
| `planning.py`    | puts those together: a `Plan` within a budget, or none                      |
| `blocks.py`      | adds up a bucket's table, a block at a time                                 |
| `passes.py`      | the kernels that compute the messages, and from them the marginals          |
| `eliminator.py`  | holds their memory, and runs them in slices                                 |
| `decoding.py`    | reads labelings from the messages: the best, samples, the M best            |
| `elimination.py` | carries out a plan                                                          |
| `regions.py`     | cuts out some nodes, given the labels of the rest                           |

The method "exact" also proves optima that are out of elimination's reach, by bounds and search. Read from the
top down:

| file              | does                                                                       |
|-------------------|----------------------------------------------------------------------------|
| `prover.py`       | the method: message passing, then cores, then a search of the whole model  |
| `cores.py`        | finds the few places of a picture where the gap arises, and solves those   |
| `payments.py`     | says where that is, from TRW-S's messages                                  |
| `turns.py`        | shares the work among the subproblems, and among the means below           |
| `subproblem.py`   | keeps a best labeling and a bound, and splits into independent pieces      |
| `restriction.py`  | copies the nodes and labels that are left into tables of their own         |
| `ascent.py`       | raises the bound within those tables, and prunes labels by reduced costs   |
| `mini_buckets.py` | eliminates within a limit on the tables, which gives a stronger bound      |
| `beam.py`         | branch and bound, breadth first, guided by the mini-buckets                |
| `depth_first.py`  | branch and bound, depth first, which propagates constraints                |
"""
