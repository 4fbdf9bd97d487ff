"""What a network is (`network`), its file formats (`formats`), and where it is kept (`database`)."""
