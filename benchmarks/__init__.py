"""phonvis beside its fastest peers. Run `make bench`, or `python -m benchmarks --help`."""
