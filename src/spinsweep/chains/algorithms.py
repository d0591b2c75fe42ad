"""The table of algorithms, and the grammar `schedule:update+update` that combines them."""

import re
from dataclasses import dataclass

from spinsweep.errors import InputError, unknown


@dataclass(frozen=True)
class Update:
    """One way of changing spins at a fixed temperature."""

    kernel: str
    rule: str = ""


UPDATES = {
    "metropolis": Update("ordered", "refusable_metropolis"),
    "gibbs": Update("ordered", "heat_bath"),
    "metropolis_random": Update("random_site", "metropolis"),
    "glauber": Update("random_site", "heat_bath"),
    "wolff": Update("wolff"),
    "swendsen_wang": Update("swendsen_wang"),
    "houdayer": Update("houdayer"),
}
SCHEDULES = ("parallel_tempering", "simulated_tempering", "annealing")
SPELLINGS = {"heat_bath": "gibbs", "heatbath": "gibbs"}


@dataclass(frozen=True)
class Algorithm:
    """Updates that take turns, under a schedule over the temperatures or at one temperature."""

    updates: tuple[str, ...]
    schedule: str = ""

    @classmethod
    def parse(cls, name: str) -> "Algorithm":
        """Read any name but `auto`. A schedule alone uses `metropolis`."""
        schedule, colon, joined = label(name).rpartition(":")
        if joined in SCHEDULES and not colon:
            schedule, joined = joined, "metropolis"
        if colon and schedule not in SCHEDULES:
            raise unknown("schedule", schedule, SCHEDULES)
        updates = tuple(SPELLINGS.get(update, update) for update in joined.split("+"))
        for update in updates:
            if update in ("auto", *SCHEDULES):
                raise InputError(f'"{update}" is not an update, so it cannot stand where it does in "{name}"')
            if update not in UPDATES:
                raise unknown("algorithm", update, ["auto", *UPDATES, *SCHEDULES])
        if set(updates) == {"houdayer"}:
            raise InputError('houdayer never changes the energy of a pair; join it: "metropolis+houdayer"')
        return cls(updates, schedule)

    def __str__(self) -> str:
        return f"{self.schedule}:" * bool(self.schedule) + "+".join(self.updates)


def label(name: str) -> str:
    """A name as results show it: "Swendsen-Wang + Gibbs" becomes "swendsen_wang+gibbs"."""
    return re.sub(r"[\s\-\N{EN DASH}]+", "_", re.sub(r"\s*([+:])\s*", r"\1", name.strip().lower()))
