"""Questions put to a network, as plain functions. Private: callers use `differentia.diagnose`."""
