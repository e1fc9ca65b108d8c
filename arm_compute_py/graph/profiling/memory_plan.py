"""Where a plan's intermediates lie, and for how long."""

from dataclasses import dataclass, replace

from arm_compute_py.core.view import Storage
from arm_compute_py.runtime.plan import Plan


@dataclass(frozen=True)
class Block:
    layer: str
    """That writes it."""
    offset: int
    bytes: int
    first_command: int
    last_command: int


@dataclass(frozen=True)
class MemoryPlan:
    arena_bytes: int
    weight_bytes: int
    commands: int
    blocks: list[Block]

    @classmethod
    def of(cls, plan: Plan) -> "MemoryPlan":
        listing = plan.listing()
        blocks: dict[Storage, Block] = {}
        for index, entry in enumerate(listing.entries):
            for storage in (view.storage for view in entry.command.views if view.storage in listing.arena_offsets):
                new = Block(entry.layer, listing.arena_offsets[storage], storage.nbytes, index, index)
                blocks[storage] = replace(blocks.get(storage, new), last_command=index)
        weight_bytes = sum(storage.nbytes for storage in plan.footprint.weights)
        return cls(listing.arena_bytes, weight_bytes, len(listing.entries), list(blocks.values()))
