"""The solvers against their peers, in CPU seconds on one thread: `python -m benchmarks.solvers`."""

from importlib import import_module

PARTS = ("builtin", "nested", "custom", "quality")


def main(quick: bool = False, parts: tuple[str, ...] = PARTS) -> None:
    import dask
    from threadpoolctl import threadpool_limits

    modules = [import_module(f"{__name__}.{part}") for part in parts]
    import_module(f"{__name__}.builtin").warm_up()
    with threadpool_limits(1), dask.config.set(scheduler="synchronous"):
        for module in modules:
            module.main(quick)
