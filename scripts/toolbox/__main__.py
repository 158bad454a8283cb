import argparse
import sys

from cardclash_stack.errors import StackError
from toolbox.programs import PROGRAMS, provide

parser = argparse.ArgumentParser("install-programs", description="Install those that are missing.")
parser.add_argument("names", nargs="+", choices=PROGRAMS)
try:
    for name in parser.parse_args().names:
        provide(PROGRAMS[name])
except StackError as error:
    sys.exit(str(error))
