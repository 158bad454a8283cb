"""What the scenarios of every game have in common. docs/clients/scenarios.md gives the format."""

import json
from typing import Annotated, Any, TypeAlias, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from cardclash_cards.textfile import InputError
from cardclash_engine.game import Result
from cardclash_engine.randomness import MAX_ENTROPY_BYTES, SEED_BYTES, derive_key

JsonObject: TypeAlias = dict[str, Any]

_MAX_QUOTED_CHARS = 40


class Strict(BaseModel):
    """Part of an input file. A misspelt key or a value of the wrong type is an error."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


ModelT = TypeVar("ModelT", bound=BaseModel)


def _from_hex(text: object) -> bytes:
    if not isinstance(text, str):
        raise ValueError("should be a string of hex digits")
    try:
        return bytes.fromhex(text)
    except ValueError:
        raise ValueError("should be hex digits, two for each byte") from None


def _check_seed(seed: bytes) -> bytes:
    if len(seed) != SEED_BYTES:
        raise ValueError(f"should be {2 * SEED_BYTES} hex digits, not {2 * len(seed)}")
    return seed


def _check_entropy(entropy: bytes) -> bytes:
    if len(entropy) > MAX_ENTROPY_BYTES:
        raise ValueError(f"should be at most {MAX_ENTROPY_BYTES} bytes, not {len(entropy)}")
    return entropy


_Hex = Annotated[bytes, BeforeValidator(_from_hex)]


class Scenario(Strict):
    """The keys that every game reads. Each game's scenario adds its own."""

    game: str
    seed: Annotated[_Hex, AfterValidator(_check_seed)]
    entropy: list[Annotated[_Hex, AfterValidator(_check_entropy)]] | None = None
    name: object = None
    expect: object = None

    def key(self, seats: int) -> bytes:
        entropy = [b""] * seats if self.entropy is None else self.entropy
        if len(entropy) != seats:
            raise InputError(
                f"entropy: should have one string for each of {seats} seats, not {len(entropy)}"
            )
        return derive_key(self.seed, entropy)


def parse(model: type[ModelT], value: object) -> ModelT:
    """Validate decoded JSON, or raise an InputError that names the first fault and its place."""
    try:
        return model.model_validate(value)
    except ValidationError as error:
        # A misspelt key also makes the right one missing, and is the better clue.
        first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise InputError(_describe(first)) from None


def _describe(fault: ErrorDetails) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{_clip(step)}" for step in fault["loc"])
    place = "".join(steps).removeprefix(".")
    match fault["type"]:
        case "missing":
            cause = "is missing"
        case "extra_forbidden":
            cause = "unknown key"
        case "model_type":
            cause = f"should be an object, not {quote(fault['input'])}"
        case "value_error" | "too_long" | "too_short":
            cause = fault["msg"].removeprefix("Value error, ").replace(" after validation", "")
        case _:
            cause = f"{fault['msg'].removeprefix('Input ')}, not {quote(fault['input'])}"
    return f"{place}: {cause}" if place else cause


def quote(value: object) -> str:
    """A value from the input, short enough for a message."""
    return _clip(json.dumps(value, ensure_ascii=False, default=str))


def _clip(text: str) -> str:
    return text if len(text) <= _MAX_QUOTED_CHARS else text[:_MAX_QUOTED_CHARS] + "…"


def result_name(result: Result | None) -> str:
    return result.value if result else "unfinished"
