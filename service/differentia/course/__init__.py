"""Following a disease across visits: one chain engine, three transition models, and their fitting."""
