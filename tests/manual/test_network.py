"""Every command on the network page, with `simulate` as the door and real brokers."""

import cv2
import pytest

from palmgate_lab.bench.big_site import give_palms
from palmgate_lab.simulation.networked import LOOPBACK, MOSQUITTO, free_port
from tests.support.admin import PASSPHRASE, admin
from tests.support.manual import Page
from tests.support.network import needs_mosquitto, network
from tests.support.reader_site import hand, template
from tests.support.simulation import simulation

__all__ = ["admin", "network"]
pytestmark = needs_mosquitto


def test_the_simulated_door_gets_its_broker_from_a_stick_and_unlocks(admin, network):
    door = admin.door("front", remote_unlock=True)
    with simulation(door.state.folder.path) as running:
        admin.sync()
        assert door.visit(admin.stick) == []
        network.await_presence(door, b"online")
        admin.run("unlock", "front")
        assert running.next("unlocked")["reason"] == "remote"
        admin.run("sync")
    network.await_presence(door, b"offline")


@pytest.mark.long
def test_the_page(admin):
    give_palms(admin.site, ["tenant-2"], [template("tenant-2").data])
    (frames := admin.folder / "frames").mkdir()
    cv2.imwrite(str(frames / "1.png"), hand("tenant-2"))
    door, port = admin.door("front"), free_port()
    swaps = {"hub.local": LOOPBACK, "8883": port, "STICK": admin.stick}
    environment = {"PALMGATE_SITE": admin.site.folder, "PALMGATE_PASSPHRASE": PASSPHRASE}
    page = Page("docs/network.md", admin.folder, environment, swaps, {"mosquitto": f'exec {MOSQUITTO} "$@"'})
    with page, page.running("mosquitto -c"), simulation(door.state.folder.path, "--frames", frames) as running:
        page.run("--folder")
        assert door.visit(admin.stick) == []
        page.run("broker status")
        page.skip("broker use", because="test_a_broker_that_the_admin_already_runs")
        assert running.next("granted")["person"] == "tenant-2"
        assert "Told through the broker: front" in page.run("revoke")
        running.next("notice-applied")
        assert running.next("denied")["reason"] == "revoked"
        with page.running("--follow") as following:
            assert any("denied  stranger" in line for line in following.stdout)
        page.run("unlock front")
        assert running.next("remote-unlock")["reason"] == "remote"
        assert "Nothing needs attention" in page.run("status --check")


@pytest.mark.long
def test_the_benchmark_of_many_doors(admin):
    assert "Revocation at 3 doors" in admin.run("bench-network", "--doors", "3", "--palms", "20").output
