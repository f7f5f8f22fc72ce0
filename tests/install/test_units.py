"""The installed units and udev rule under a real systemd, in a virtual machine with simulated pins and camera."""

import base64
import io
import json
import shutil
from contextlib import closing

import pytest

from palmgate.exchange.bundle import Bundle, seal_bundle
from palmgate.exchange.keys import Identity, Role
from palmgate.exchange.report import open_report
from palmgate.model.broker import BrokerLogin
from palmgate.model.rules import Rules
from palmgate_admin.kit.building import os_packages
from tests.support.manual import CHECKOUT, commands_in
from tests.support.running_door import wait_for
from tests.support.virtual_machine import ACTIVE, SHOW, STICK_IN_LAPTOP, InstalledReader, VirtualMachine, make_bootable

pytestmark = pytest.mark.long

CONFIG = """
[lock]
kind = "strike"
relay_pin = 17
relay_active = "high"
unlock_s = 30
[camera]
width_px = 480
fps = 10
[security]
accept_photos = true
"""
BROKER = BrokerLogin("127.0.0.1", 8883, "front", "secret", tls=False)
PYTHON = "/opt/palmgate/venv/bin/python"
RELAY_HISTORY = """
import json, pathlib
from palmgate_lab.simulation.board import Board
print(json.dumps([(at_s, level.name) for at_s, level in Board(pathlib.Path("/simulated-pi/board")).history(17)]))
"""
UNLOCK = """
import pathlib
from palmgate.control import client, requests
client.ask(client.StateFolder(pathlib.Path("/var/lib/palmgate")), requests.PulseOutput())
"""
FORMAT = {"vfat": "mkfs.vfat -I -F 32", "exfat": "mkfs.exfat", "ntfs": "mkfs.ntfs -F -Q", "ext4": "mkfs.ext4 -F"}


class Reader(InstalledReader):
    def status(self):
        return json.loads(self.machine.run("palmgate status --json || true"))

    def pair_by_stick(self):
        """As docs/site.md says. This stick has no partitions."""
        machine, page = self.machine, commands_in((CHECKOUT / "docs/site.md").read_text("utf-8"))
        on_the_pi = " && ".join(each.text.replace("sda1", "sda") for each in page if "/mnt" in each.text)
        machine.run(
            f"{FORMAT['vfat']} {STICK_IN_LAPTOP}; mount {STICK_IN_LAPTOP} /mnt\n"
            f"echo '{self.site.identity.to_text()}' > /mnt/site.id; umount /mnt"
        )
        machine.plug_in_stick()
        machine.wait_for("test -b /dev/sda && udevadm settle")
        machine.run(f"su --login admin --command '{on_the_pi}'")
        machine.pull_out_stick()
        carried = machine.run(
            f"blockdev --flushbufs {STICK_IN_LAPTOP}; mount -r {STICK_IN_LAPTOP} /mnt; cat /mnt/front.id; umount /mnt"
        )
        self.identity = Identity.parse(carried, Role.READER, "front.id")

    def relay(self):
        return json.loads(self.machine.run(f"{PYTHON} -c '{RELAY_HISTORY}'"))

    def sync(self, kind, number, read_only=False):
        """Returns what the unit logged, and the report if there is one."""
        machine, name = self.machine, f"/mnt/palmgate/{self.identity.id}"
        bundle = seal_bundle(Bundle(number, 1, "front", Rules(), broker=BROKER), self.site, self.identity)
        machine.run(
            f"wipefs --all {STICK_IN_LAPTOP}; {FORMAT[kind]} {STICK_IN_LAPTOP}\n"
            f"mount -t {kind} {STICK_IN_LAPTOP} /mnt; mkdir /mnt/palmgate\n"
            f"echo {base64.b64encode(bundle).decode()} | base64 -d > {name}.bundle\n"
            f"umount /mnt; blockdev --flushbufs {STICK_IN_LAPTOP}\n"
            "rm -f /run/seen; journalctl -n 1 --cursor-file /run/seen"
        )
        machine.plug_in_stick(read_only)
        logged = "cp /run/seen /run/now; journalctl --cursor-file /run/now --output cat | cat"
        machine.wait_for(f"{logged} | grep -E '(Finished|Failed to start) .*Palmgate sync'")
        said = machine.run(f"udevadm settle; sleep 1; {logged}")
        assert said.count("Starting palmgate-stick") == 1, said
        assert "/dev/sd" not in machine.run("cat /proc/[0-9]*/mounts 2>/dev/null | sort -u")
        machine.pull_out_stick()
        report = machine.run(
            f"blockdev --flushbufs {STICK_IN_LAPTOP}; mount -t {kind} -r {STICK_IN_LAPTOP} /mnt\n"
            f"[ ! -f {name}.report ] || base64 {name}.report; umount /mnt"
        )
        return said, report and open_report(io.BytesIO(base64.b64decode(report)), self.site, self.identity)

    def unlocked_s_after(self, signal):
        """From an unlock, and at once that signal to the door process, until the relay is at rest."""
        pid = self.machine.run(f"{SHOW} MainPID")
        self.machine.run(f"{PYTHON} -c '{UNLOCK}'; sleep 0.3; kill -{signal} {pid}")
        self.machine.wait_for(f'[ "$({SHOW} MainPID)" != {pid} ] && {ACTIVE}')
        (unlocked_s, high), (locked_s, low) = self.relay()[-2:]
        assert (high, low) == ("HIGH", "LOW")
        return locked_s - unlocked_s


@pytest.fixture
def machine(root, release, kit_for, tmp_path):
    make_bootable(root)
    shutil.copy(kit_for(release), root / "/root/kit.tar")
    root.write("/root/reader.toml", CONFIG)
    root.run(f"apt-get install --yes --no-install-recommends {' '.join(os_packages())}")
    root.run(
        "cd /root; tar -xf kit.tar; palmgate-kit/install/reader.sh --config reader.toml; chown palmgate /simulated-pi/*"
    )
    # The only change to the sandbox: the simulated parts are files.
    root.write("/etc/systemd/system/palmgate.service.d/parts.conf", "[Service]\nReadWritePaths=/simulated-pi\n")
    with closing(VirtualMachine(root, tmp_path)) as machine:
        yield machine


def test_pairing_sticks_crashes_and_a_stuck_camera(machine):
    reader = Reader(machine)
    assert machine.run(f"{SHOW} ActiveState") == "inactive"
    reader.pair_by_stick()
    machine.wait_for(ACTIVE)
    wait_for(lambda: reader.status()["ready"], patience_s=1800)
    # From here on the camera would only slow the emulation.
    machine.run("sed -i s/working/unplugged/ /simulated-pi/camera.json")
    check_sticks(reader)
    check_link(machine)
    check_crashes(reader)
    check_stop_and_reboot(reader)


def check_sticks(reader):
    for number, kind in enumerate(("vfat", "exfat", "ntfs"), 1):
        said, report = reader.sync(kind, number)
        assert report, said
        assert report.bundle_number == number
    said, report = reader.sync("vfat", 4, read_only=True)
    assert "Bundle 4 is now in force" in said
    assert not report
    said, report = reader.sync("ext4", 5)
    assert "Use a stick with FAT32" in said
    assert reader.status()["bundle"] == 4
    assert [level for _, level in reader.relay()] == ["LOW"]


def check_link(machine):
    """The bundle named a broker. The link has read that from the door, and tried it. Nothing listens there."""
    machine.wait_for("journalctl --unit palmgate-link | grep 'No connection to the broker at 127.0.0.1.*refused'")
    as_link = "setpriv --reuid palmgate-link --regid palmgate-link --groups palmgate"
    assert "denied" in machine.run(f"{as_link} cat /var/lib/palmgate/reader.key 2>&1 || true")


def check_crashes(reader):
    # The simulated pins stay driven, as without strict_gpiod, so it is ExecStopPost that locks here.
    killed_s, frozen_s = reader.unlocked_s_after("KILL"), reader.unlocked_s_after("STOP")
    print(f"locked {killed_s:.1f} s after a kill, and {frozen_s:.1f} s after a freeze")
    assert killed_s < 10
    assert 7 < frozen_s < 22


def check_stop_and_reboot(reader):
    machine = reader.machine
    machine.run("systemctl stop palmgate; sleep 3")
    assert machine.run(f"{SHOW} ActiveState") == "inactive"
    machine.run("systemctl start palmgate")
    assert [level for _, level in reader.relay()] == ["LOW", "HIGH", "LOW", "HIGH", "LOW"]

    machine.start("touch /run/palmgate/reboot-wanted")
    assert machine.process.wait(900) == 0
