"""The typed public functions and classes, which `genoscale` exports."""
