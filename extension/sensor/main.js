// The sensor's entry point.
