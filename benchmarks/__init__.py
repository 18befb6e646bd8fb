"""tokmill beside its peers. Run `python -m benchmarks --help`; the method is in README.md."""
