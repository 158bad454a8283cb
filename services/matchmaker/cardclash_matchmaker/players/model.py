"""When a player's silence means that it is gone."""

import math
from dataclasses import dataclass

from cardclash_matchmaker.activities.model import PRESENT_S


@dataclass(frozen=True)
class Contact:
    """The latest unbroken run of reports from the gateways."""

    since_s: float = -math.inf
    last_s: float = -math.inf


def heard(contact: Contact, now_s: float) -> Contact:
    is_unbroken = now_s - contact.last_s <= PRESENT_S
    return Contact(contact.since_s if is_unbroken else now_s, now_s)


def silence_means_gone(contact: Contact, now_s: float, grace_s: float) -> bool:
    """Only if the gateways have been answering all along: an outage of ours drops no ticket."""
    return now_s - contact.last_s < PRESENT_S and now_s - contact.since_s > grace_s
