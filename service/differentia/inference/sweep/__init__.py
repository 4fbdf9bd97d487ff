"""The subtraction-free exact engine for noisy-OR findings. docs/inference.md explains it."""

from differentia.inference.sweep._choice import plan_sweep

__all__ = ["plan_sweep"]
