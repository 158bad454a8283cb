"""What tracing costs: off, sampled and at 100 %, in turn, under the loads of `make bench`.

See docs/operators/tracing.md.
"""

import argparse
import sys

from bench.compare import LOADS, in_turn, play
from cardclash_stack.launch import throwaway_stack
from tests.support.collector import PROTOCOLS, Collector

RATIOS = {"off": None, "1 %": 0.01, "10 %": 0.1, "100 %": 1}
# Without the limit on traced calls, which would make 100 % look cheaper than it is.
SETTINGS = {"reveal_pause_s": 0, "traced_calls_per_second": 10**6}


def sampling(ratio, protocol):
    def run(load):
        chosen = {"traces_sampler": "traceidratio", "traces_sampler_arg": ratio}
        with Collector(protocol) as collector:
            with (
                collector.exported(sdk_disabled=ratio is None, **chosen),
                throwaway_stack(settings=SETTINGS) as stack,
            ):
                report = play(stack, load)
            matches = len(collector.spans(name="match"))
            print(f"{len(collector.spans())} spans, {matches} matches traced", file=sys.stderr)
        return report

    return run


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--loads", nargs="+", choices=LOADS, default=list(LOADS))
    parser.add_argument("--protocol", choices=PROTOCOLS, default="http/protobuf")
    options = parser.parse_args()
    contenders = {name: sampling(ratio, options.protocol) for name, ratio in RATIOS.items()}
    in_turn(contenders, options.loads, options.rounds, baseline="off")


if __name__ == "__main__":
    main()
