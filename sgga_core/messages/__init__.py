"""Message passing: TRW-S, belief propagation and mean field. Read each group from the top.

TRW-S
    trws.py            the solver, and what a pass does
    short_pass.py      that pass, on nodes whose labels fit one vector
    long_pass.py       the same pass, on nodes with any number of labels
    trws_messages.py   runs passes: threads, precision, the lower bound
    wiring.py          the arrays that a pass reads, and which nodes are short
    decoding.py        a node's label and margin, for both passes
    edge_messages.py   the messages as other solvers get them

Belief propagation and marginals
    propagation.py     BP's messages and their schedule, for min-sum and sum-product
    beliefs.py         labelings, probabilities and Bethe's log Z from those messages
    bp.py              the min-sum solver
    sum_product.py     marginals by BP
    mean_field.py      marginals by mean field

One message through one table
    table_plans.py     which method suits each table
    min_sum.py         those methods on vectors, for the long pass and BP
    log_sum.py         the sum-product message
    convolution.py     the scalar message in float64, for paths and trees
"""
