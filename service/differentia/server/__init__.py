"""The gRPC server. Private: it is started with `differentia serve`."""
