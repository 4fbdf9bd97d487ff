"""The junction-tree engine for tables. docs/inference.md explains it."""

from differentia.inference.junction._engine import plan_junction_tree

__all__ = ["plan_junction_tree"]
