"""Best-subset solvers: `path` for the built-in losses, `objective` for any other."""
