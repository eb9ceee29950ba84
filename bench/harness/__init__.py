"""What `./dev bench` runs. docs/performance.md has the method."""
