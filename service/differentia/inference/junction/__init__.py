"""The junction tree: exact, for tables (Lauritzen and Spiegelhalter, 1988).

To sum a variable out of a product of tables, only the tables that have it are needed. Their product is a *clique*,
and its sum over the variable is a *message*, a new table that takes their place:

    message(neighbours) = the sum over the variable of the product of its tables and messages.

Each message goes to the clique that next needs it, which makes a tree. The last gives the evidence's probability, and
a second pass, down the tree, gives every marginal. The work is the cells of all the cliques, so the order matters.

`_triangulate.py` chooses the order, `_tree.py` lays the tree out, and `_propagate.py` makes the passes.
"""

from differentia.inference.junction._engine import plan_junction_tree

__all__ = ["plan_junction_tree"]
