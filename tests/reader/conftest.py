from contextlib import closing

import pytest

from tests.support.reader_site import BareSite
from tests.support.running_door import RunningDoor


@pytest.fixture
def site(tmp_path):
    return BareSite(tmp_path)


@pytest.fixture
def door(tmp_path):
    """Not yet started, with tenant-1 synced."""
    with closing(RunningDoor(tmp_path)) as door:
        door.site.send("tenant-1")
        yield door
