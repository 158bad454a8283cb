"""A match worker with bugs. The file in its argument says which part fails at which fee."""

import json
import sys
from pathlib import Path

from cardclash_engine.table import state
from cardclash_log import codec, views
from cardclash_match.hosting import intake, live, model
from cardclash_match.main import main
from cardclash_runtime.metrics import BUGS


def is_planted(fee, part):
    return json.loads(Path(sys.argv[1]).read_text()).get(str(fee)) == part


def fail_if_planted(fee, part):
    if is_planted(fee, part):
        raise ZeroDivisionError(part)


def before_each_call(module, name, step):
    real = getattr(module, name)

    def spoiled(*arguments, **more):
        step(*arguments)
        return real(*arguments, **more)

    setattr(module, name, spoiled)


class BuggyGame:
    def __init__(self, game, fee):
        self._game, self._fee = game, fee

    def __getattr__(self, name):
        fail_if_planted(self._fee, name)
        return getattr(self._game, name)


def run():
    real_begin, deciding = state.begin, {}

    def begin(start):
        table = real_begin(start)
        return table._replace(game=BuggyGame(table.game, start.fee))

    def encoding(game, event, *_):
        # It is not its command's first event, so another has been encoded by then.
        if type(event).__name__ == "Revealed":
            fail_if_planted(deciding["fee"], "codec")

    def viewing(table, *_):
        if table.ending:
            fail_if_planted(table.start.fee, "last view")

    state.begin = intake.begin = begin
    before_each_call(live, "decide", lambda table, *_: deciding.update(fee=table.start.fee))
    before_each_call(codec, "encode", encoding)
    before_each_call(views, "view", viewing)
    before_each_call(model, "start_of", lambda p, *_: fail_if_planted(p.format.fee, "start"))
    before_each_call(BUGS, "inc", lambda: print("bug counted", file=sys.stderr, flush=True))
    # So that the test need not wait out a pairing's life.
    model.has_expired = lambda pairing, _: is_planted(pairing.format.fee, "start")
    main()


if __name__ == "__main__":
    run()
