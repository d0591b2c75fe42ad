"""Keeps the work that comes back: rows are committed in batches, and checkpoints at once."""

import hashlib
import time

from spinsweep.chains.chain import Chain
from spinsweep.chains.driver import Outcome
from spinsweep.store.writer import Writer
from spinsweep.sweep.planner import Plan

COMMIT_SECONDS = 5.0
COMMIT_BYTES = 64 * 2**20


class Ledger:
    def __init__(self, writer: Writer, plan: Plan) -> None:
        self._writer, self._resumable = writer, plan.stored.resumable
        # A chain has a file for each budget, so that a quick look does not erase a long run's progress.
        self._tag = hashlib.blake2b(repr(plan.sweep.budget).encode(), digest_size=4).hexdigest()
        self._states: dict[str, bytes] = {}
        self._own: set[str] = set()
        for name, states in writer.table.checkpoints().items():
            own = name.endswith(self._tag)
            self._own |= states.keys() if own else set()
            self._states |= {chain: state for chain, state in states.items() if own or chain not in self._own}
        self._finished, self._committed = list(self._own & plan.stored.done), time.monotonic()

    def saved(self, chains: list[Chain]) -> dict[str, bytes]:
        """The latest state of each chain that has one."""
        rows = {chain.id: self._resumable[chain.id] for chain in chains if chain.id in self._resumable}
        stored = self._writer.table.ragged("resume", list(rows.values())) if rows else []
        states = {chain: state.tobytes() for chain, state in zip(rows, stored, strict=True)}
        return states | {chain.id: self._states[chain.id] for chain in chains if chain.id in self._states}

    def keep(self, outcome: Outcome) -> None:
        for rows in outcome.rows:
            self._writer.append(rows)
        for chain in outcome.finished:
            self._states.pop(chain, None)
        self._finished += self._own.intersection(outcome.finished)
        for chain, state in outcome.checkpoints.items():
            self._writer.save_checkpoints(f"{chain}-{self._tag}", {chain: state})
            self._states[chain] = state
            self._own.add(chain)

    def commit(self, now: bool = False) -> None:
        """Commit if it is time. A checkpoint goes only after the rows that replace it are safe."""
        if now or self._writer.pending > COMMIT_BYTES or time.monotonic() - self._committed > COMMIT_SECONDS:
            self._writer.commit()
            for chain in self._finished:
                self._writer.drop_checkpoints(f"{chain}-{self._tag}")
            self._finished, self._committed = [], time.monotonic()
