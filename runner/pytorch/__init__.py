"""All that knows PyTorch: its checkout, devices, suites, command line and output."""
