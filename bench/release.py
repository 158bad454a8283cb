"""This version and the last release in turn, under the loads of `make bench`.

Both are played by this version's `cardclash bench`. See docs/operators/performance.md.
"""

import argparse
import tempfile
from pathlib import Path

from bench.compare import LOADS, in_turn, play
from tests.release.releases import RELEASES
from tests.release.versions import THIS_VERSION, installed


def on(version):
    def run(load):
        with (
            tempfile.TemporaryDirectory(prefix="cardclash-") as folder,
            version.up(Path(folder), settings={"reveal_pause_s": 0}) as stack,
        ):
            return play(stack, load)

    return run


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--loads", nargs="+", choices=LOADS, default=list(LOADS))
    options = parser.parse_args()
    release = RELEASES[-1]
    contenders = {"this version": on(THIS_VERSION), str(release): on(installed(release))}
    in_turn(contenders, options.loads, options.rounds, baseline=str(release))


if __name__ == "__main__":
    main()
