import numpy as np
import pytest
import zarr

import spinsweep
from spinsweep.model.model import Model
from spinsweep.store.table import Table
from spinsweep.store.writer import Writer


@pytest.mark.parametrize("in_memory", [False, True])
def test_checkpoints_are_replaced_and_dropped(path, in_memory):
    with Writer(None if in_memory else path) as writer:
        writer.save_checkpoints("../a b", {"x": b"old", "y": b"old"})
        writer.save_checkpoints("../a b", {"x": b"\0new"})
        writer.save_checkpoints("done", {"z": b""})
        writer.drop_checkpoints("done")
        writer.drop_checkpoints("never saved")
    assert writer.table.checkpoints() == {"../a b": {"x": b"\0new"}}


def test_a_damaged_checkpoint_never_gives_a_wrong_state(path, caplog):
    with Writer(path) as writer:
        writer.save_checkpoints("bad", {"x": b"state"})
        writer.save_checkpoints("good", {"y": b"state"})
    file = path / "_spinsweep/checkpoints/bad.zip"
    data = file.read_bytes()
    for at in range(len(data)):
        for harmed in (data[:at], data[:at] + bytes([data[at] ^ 9]) + data[at + 1 :]):
            file.write_bytes(harmed)
            found = writer.table.checkpoints()
            assert found["good"] == {"y": b"state"}
            assert found["bad"] in ({}, {"x": b"state"})
    assert "bad.zip is damaged" in caplog.text


def test_each_distinct_sweep_is_recorded_with_its_software(path):
    for spec in ({"seed": range(2)}, {"seed": np.arange(2)}, {"seed": [5]}):
        with Writer(path) as writer:
            writer.add_sweep(spec)
    first, second = Table.open(path).attrs["sweeps"]
    assert (first["sweep"], second["sweep"]) == ({"seed": [0, 1]}, {"seed": [5]})
    assert first["software"]["spinsweep"] == spinsweep.__version__
    assert first["software"]["zarr"] == zarr.__version__


@pytest.mark.parametrize(
    ("labels", "kept"), [(None, [0, 1, 2]), ([2, 5, 9], [2, 5, 9]), (["a", (0, 1), 3], ["a", "(0, 1)", "3"])]
)
def test_a_graph_can_be_rebuilt_from_the_store(path, labels, kept):
    model = Model.from_edges(3, [(0, 1), (1, 2)], [0.5, -2.0], [0.0, 0.25, 0.0], labels)
    with Writer(path) as writer:
        writer.add_graph(model.digest, model)
    graph = Table.open(path).graph(model.digest)
    assert graph["labels"].tolist() == kept
    rebuilt = Model.from_edges(3, graph["edges"], graph["couplings"], graph["fields"])
    assert rebuilt.energy([1, -1, -1]) + graph["offset"] == model.energy([1, -1, -1]) == -(-0.5 - 2 - 0.25)
