"""The default method: a list of stages and one stopping rule.

| file                | job                                                                 |
|---------------------|---------------------------------------------------------------------|
| `auto.py`           | the list, whose turn it is, and when to stop. Read it first         |
| `stages.py`         | each stage: which models it can run on, and what one turn does      |
| `search.py`         | what the stages share: the best labeling and the best bound         |
| `sharpening.py`     | from TRW-S's messages to a labeling, on the nodes that are in doubt |
| `neighbourhoods.py` | exact solves of one region after another                            |
"""
