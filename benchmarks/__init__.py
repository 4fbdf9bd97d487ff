"""Speed, memory and accuracy, measured side by side with other methods. Run with `make bench`."""
