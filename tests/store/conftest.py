import pytest

from spinsweep.store import layout


@pytest.fixture
def path(tmp_path):
    return tmp_path / "store.zarr"


@pytest.fixture
def small_chunks(monkeypatch):
    """A few rows then span several chunks of each array."""
    for name, length in {"BLOCK_ROWS": 3, "STRING_ROWS": 5, "NUMBER_ROWS": 4, "RAGGED_BYTES": 16}.items():
        monkeypatch.setattr(layout, name, length)
