import argparse

from benchmarks.solvers import PARTS, main

parser = argparse.ArgumentParser(prog="python -m benchmarks.solvers")
parser.add_argument("--quick", action="store_true", help="only the small problems")
parser.add_argument("--part", action="append", choices=PARTS, help="run only this part; may be repeated")
arguments = parser.parse_args()
main(arguments.quick, tuple(arguments.part or PARTS))
