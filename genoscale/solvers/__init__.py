"""Best-subset search: `path` for a family's loss, `objective` for any other."""
