"""Run a conversion in a process that is killed, or whose disk fills, at a chosen step.

A fork server imports and compiles once, so that each of the many processes costs only milliseconds.
"""

import errno
import multiprocessing
import os
import resource
import signal
import sys
import tempfile
from pathlib import Path

import dask

from genoscale import GenoscaleError, convert
from genoscale.output import folders
from genoscale.store import layout

CHANGES = {"os.mkdir", "os.remove", "os.rename", "os.rmdir", "ctypes.dlopen"}
REFUSED = 3


def _warm_up():
    with tempfile.TemporaryDirectory() as folder, dask.config.set(scheduler="synchronous", num_workers=1):
        for sample in "ab":
            Path(folder, sample).write_text(f"gene,{sample}\ng1,1\ng2,2\n")
            convert(Path(folder, sample), Path(folder, "store"), append=sample == "b")


_warm_up()


def _convert(arguments, options, step, fault, can_exchange):
    steps = 0

    def interrupt(event, details):
        nonlocal steps
        creates = event == "os.mkdir" or (event == "open" and details[2] & os.O_CREAT)
        if creates or (event in CHANGES and fault == "kill"):
            steps += 1
            if fault == "kill" and steps == step:
                os.kill(os.getpid(), signal.SIGKILL)
            if fault == "full" and steps >= step:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    layout.MAX_CHUNK_FEATURES = 16
    if fault == "size":  # the kernel fails each write past this size, as it does on a full disk
        resource.setrlimit(resource.RLIMIT_FSIZE, (step, step))
    if not can_exchange:
        folders.exchange = lambda first, second: False
    sys.addaudithook(interrupt)
    try:
        with dask.config.set(scheduler="synchronous", num_workers=1):
            convert(*arguments, **options)
    except GenoscaleError as error:
        os._exit(REFUSED if "Free some space" in str(error) else 1)


def interrupted(arguments, options, step, fault, can_exchange=True):
    """The exit code of a conversion that meets a fault at its `step`-th change to the file system."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "pytest"])  # each process imports the main module
    process = context.Process(target=_convert, args=(arguments, options, step, fault, can_exchange))
    process.start()
    process.join()
    return process.exitcode
