"""Other programs that tests compare with. Where REQUIRE_TOOLS is set, as in CI, the lack of one is a failure."""

import os
import shutil

import pytest


def missing(program):
    """A program, or a file that comes with one."""
    return not (shutil.which(program) or os.path.isfile(program)) and not os.environ.get("REQUIRE_TOOLS")


def needs(*programs):
    return pytest.mark.skipif(any(map(missing, programs)), reason=f"needs {', '.join(programs)}")
