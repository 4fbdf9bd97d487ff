"""Estimating networks from case records. Private: it is run with `differentia fit`."""
