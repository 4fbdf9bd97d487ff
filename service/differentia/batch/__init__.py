"""Jobs over files of cases. Private: they are run with `differentia batch` and `differentia evaluate`."""
