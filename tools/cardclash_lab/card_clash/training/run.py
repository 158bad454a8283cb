"""A whole training run, from its arguments to a module of weights."""

from cardclash_engine.card_clash.house import house_v1
from cardclash_engine.card_clash.model import Mode
from cardclash_lab.card_clash.training.learner import Learner
from cardclash_lab.parallel import progress_bar

_STEPS_PER_REFRESH = 20


def train(mode: Mode, steps: int, seed: int, *, against_house: bool, warm: bool) -> str:
    """The new policy's weights. A warm start is from the house's, and a cold one from nothing."""
    house = house_v1.weights[mode]
    learner = Learner(
        mode, seed, opponent=house if against_house else None, start=house if warm else None
    )
    with progress_bar() as progress:
        task = progress.add_task("Training", total=steps)
        for step in range(steps):
            learner.step(step / steps)
            progress.update(task, advance=1, refresh=step % _STEPS_PER_REFRESH == 0)
    return learner.policy.to_weights()


def weights_module(weights: str, options: str) -> str:
    """Python source, since the engine reads no files."""
    return (
        f'"""Written by `cardclash simulate train {options}`."""\n\n'
        f'WEIGHTS = """\n{weights}\n"""  # noqa: E501, RUF100\n'
    )
