"""Evidence reduction, the planner and the engines. Private: callers use `differentia.diagnose`."""
