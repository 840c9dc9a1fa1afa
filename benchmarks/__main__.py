"""Run every benchmark, or those named, and print Markdown tables."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

NAMES = [
    "assemblies",
    "calls",
    "association",
    "convert",
    "genotypes",
    "readers",
    "scan",
    "fit",
    "previous",
    "accuracy",
    "honesty",
    "families",
    "solvers",
    "features",
]

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
parser.add_argument("--quick", action="store_true", help="small inputs, to check that everything runs")
arguments = parser.parse_args()
if unknown := set(arguments.names) - set(NAMES):
    parser.error(f"unknown benchmark {', '.join(unknown)}")
environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
for name in arguments.names or NAMES:
    print(f"\n## {name}\n", flush=True)
    # A process each, so that one benchmark's memory and thread limits do not reach the next.
    code = f"from benchmarks.{name} import main; main({arguments.quick})"
    subprocess.run([sys.executable, "-c", code], check=True, env=environment)
