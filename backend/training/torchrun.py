"""A command that torchrun has started in several processes. The first runs it, and the others help.

Only the first reads the data, and writes the run.
"""

import os
from typing import TYPE_CHECKING

from sentilab.backend import devices
from sentilab.backend.devices import Device
from sentilab.backend.errors import UserError

if TYPE_CHECKING:
    from sentilab.backend.models.neural.team import Member, Team

team: "Team | None" = None  # of this process, like torch's own process group


def is_active() -> bool:
    return "TORCHELASTIC_RUN_ID" in os.environ and int(os.environ.get("WORLD_SIZE", 1)) > 1


def join() -> None:
    """Only the first process returns. The others end with it, and with status 0 only if it has dismissed them."""
    global team
    import torch.distributed

    from sentilab.backend.models.neural.team import Team
    from sentilab.backend.training.helpers import help_until_dismissed

    store, rank, size = next(torch.distributed.rendezvous("env://"))
    store = torch.distributed.PrefixStore(f"sentilab/{os.environ.get('TORCHELASTIC_RESTART_COUNT')}", store)
    if rank:
        help_until_dismissed(store, rank, size)
    team = Team(store, size)


def seat(team: "Team", asked: str) -> list[Device]:
    """Give each process the device of its local rank. Returns those on this host."""
    chosen = team.ask(_own_device, [asked] * team.size)
    if refusals := [one for one in chosen if isinstance(one, UserError)]:
        raise refusals[0]
    found = [one for one in chosen if isinstance(one, Device)]
    if len({device.is_gpu for device in found}) > 1:
        raise UserError("Some of torchrun's hosts have a GPU, and some have none. Add --device cuda to see why.")
    team.seat([device.id for device in found])
    return found[: int(os.environ["LOCAL_WORLD_SIZE"])]


def _own_device(member: "Member", asked: str) -> Device | UserError:
    found = devices.survey(asked)
    try:
        named = found.choose_all(asked)
    except UserError as error:
        return error
    if not named[0].id.startswith("cuda"):
        return devices.cpu() if named[0].is_gpu else named[0]  # torch.distributed does not work on Apple's GPU
    cards = found.cards if asked in ("auto", "cuda") else named
    if len(cards) < (processes := int(os.environ["LOCAL_WORLD_SIZE"])):
        return UserError(
            f"torchrun started {processes} processes on a host where they have only {devices.together(cards)}. "
            "Each needs a card of its own: lower --nproc-per-node, or name more cards."
        )
    return cards[int(os.environ["LOCAL_RANK"])]
