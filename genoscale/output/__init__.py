"""The one way in which genoscale writes: claim a path, write aside, and publish in one step."""
