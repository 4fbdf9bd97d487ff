"""This machine: its cores, its addresses, its certificate files and the version that it runs."""
