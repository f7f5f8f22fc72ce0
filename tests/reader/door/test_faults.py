"""The real processes on a simulated Pi whose parts fail. Each scenario compares the relay's whole history."""

import os
import resource
import signal
import socket
import time
from datetime import date
from pathlib import Path

import pytest

from palmgate.control.replies import BundleApplied
from palmgate.control.requests import ApplyBundle, MeasureWhiteLeds, SetTime
from palmgate.exchange.tombstones import AccessStatus
from palmgate.model.errors import PalmgateError
from palmgate.model.hands import Hand
from palmgate.model.parts import LedLevels
from palmgate.model.recognition import Template
from palmgate_lab.simulation.board import Level
from tests.support.reader_site import credential, template
from tests.support.running_door import EXIT, ONE_UNLOCK, wait_for

TWO_UNLOCKS = [*ONE_UNLOCK, "unlocked", "locked"]


def open_files(pid):
    return [link.readlink() for link in Path(f"/proc/{pid}/fd").iterdir() if link.exists()]


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except OSError:
        return True


@pytest.mark.parametrize("polarity", ["high", "low"])
def test_the_relay_never_pulses_at_start_stop_restart_or_sync(door, polarity):
    door.configure(lock={"relay_active": polarity})
    door.board.set_switch(EXIT, closed=True)
    door.start(ready=False)
    door.site.send("tenant-2")
    assert door.stop() == 0
    assert door.palmgate("idle").returncode == 0
    door.start(ready=False)
    door.stop(signal.SIGKILL)
    assert door.palmgate("idle").returncode == 0
    assert door.relay() == ["locked"]


def test_stopping_while_unlocked_locks(door):
    door.configure(lock={"unlock_s": 30})
    door.start(ready=False)
    door.press_exit()
    door.stop()
    assert door.relay() == ONE_UNLOCK
    assert door.heard("locked", "stopped") == [("locked", "stopping"), ("stopped", None)]


def test_it_relocks_when_the_camera_stalls_and_reopens_it(door):
    door.start()
    camera_pid = door.status()["eye_pid"]
    door.hold_up("tenant-1")
    door.await_event("unlocked", "palm")
    door.pi.set_camera("stalled")
    door.await_relay(ONE_UNLOCK)
    door.assert_relocked_on_time()
    door.await_event("fault", "camera")
    assert "ribbon" in door.status()["faults"]["camera"]

    door.pi.set_camera("unplugged")
    wait_for(lambda: "No camera found" in door.status()["faults"]["camera"])
    door.take_away()
    door.pi.set_camera("working")
    door.await_event("fault-cleared", "camera")
    door.take_away()
    assert door.present("tenant-1") == ("granted", "palm")
    door.await_relay(TWO_UNLOCKS)
    assert door.status()["eye_pid"] == camera_pid


def test_a_camera_process_whose_camera_will_not_close_is_replaced(door):
    door.start()
    camera_pid = door.status()["eye_pid"]
    door.pi.set_camera("wedged")
    door.await_event("fault", "camera")
    door.press_exit()
    door.await_relay(ONE_UNLOCK)
    door.assert_relocked_on_time()
    wait_for(lambda: has_ended(camera_pid))
    door.pi.set_camera("working")
    wait_for(lambda: door.is_ready() and not door.status()["faults"])
    assert door.relay() == ONE_UNLOCK


@pytest.mark.parametrize("mishap", [signal.SIGSTOP, signal.SIGKILL], ids=["hangs", "dies"])
def test_it_relocks_when_the_camera_process_fails_and_replaces_it(door, mishap):
    door.start()
    camera_pid, pipes = door.status()["eye_pid"], sum("pipe" in str(each) for each in open_files(door.process.pid))
    door.hold_up("tenant-1")
    door.await_event("unlocked", "palm")
    os.kill(camera_pid, mishap)
    door.pi.set_camera("unplugged")
    door.await_relay(ONE_UNLOCK)
    door.assert_relocked_on_time()
    door.await_event("fault", "eye")

    door.pi.set_camera("working")
    # The hand has been there all along.
    wait_for(door.is_ready)
    time.sleep(3)
    assert door.relay() == ONE_UNLOCK
    door.take_away()
    assert door.present("tenant-1") == ("granted", "palm")
    door.await_relay(TWO_UNLOCKS)
    assert has_ended(camera_pid)
    assert sum("pipe" in str(each) for each in open_files(door.process.pid)) == pipes


def test_the_door_works_on_a_full_disk_and_the_log_catches_up(door):
    def limit_file_size(size):
        resource.prlimit(door.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    door.start()
    limit_file_size(0)
    door.hold_up("tenant-1")
    door.await_relay(ONE_UNLOCK)
    door.assert_relocked_on_time()
    wait_for(lambda: "disk" in door.status()["faults"])
    with pytest.raises(PalmgateError, match="Cannot write"):
        door.site.send("tenant-2")
    report = door.site.report()
    assert (report.bundle_number, report.health.faults) == (1, ("disk",))

    limit_file_size(resource.RLIM_INFINITY)
    door.await_event("fault-cleared", "disk")
    assert {"granted", "unlocked", "locked", "bundle-refused"} <= {row.event for row in door.site.rows()}
    assert door.relay() == ONE_UNLOCK


def test_a_revocation_takes_effect_with_nothing_writable_and_is_stored_once_there_is_room(door):
    door.start()
    resource.prlimit(door.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    with pytest.raises(PalmgateError, match="until the service restarts"):
        door.site.send(tombstones=(door.site.tombstone("tenant-1", AccessStatus.REVOKED),))
    door.hold_up("tenant-1")
    wait_for(lambda: door.status()["latency_ms"] is not None)
    resource.prlimit(door.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    door.await_event("denied", "revoked")
    door.await_event("fault-cleared", "disk")
    door.stop(signal.SIGKILL)
    assert (door.start(ready=False).status()["people"], door.relay()) == (0, ["locked"])


@pytest.mark.parametrize("database", ["intact", "lost"])
def test_it_starts_and_admits_on_a_full_disk(door, database):
    if database == "lost":
        door.site.folder.database.unlink()
    door.hold_up("tenant-1")
    door.start(under=["prlimit", "--fsize=0"])
    door.await_relay(ONE_UNLOCK)
    wait_for(lambda: door.site.report().health.faults == ("disk",))


def test_it_relocks_and_lets_people_out_while_a_bundle_is_being_applied(door):
    class Trickle:
        """A bundle whose second half arrives only once the door has been used."""

        def __init__(self):
            sealed = door.site.seal(templates=(template("tenant-2"),) * 1000)
            self.halves = [sealed[: len(sealed) // 2], sealed[len(sealed) // 2 :], b""]

        def read(self, _):
            if len(self.halves) == 2:
                door.press_exit()
                door.await_relay(ONE_UNLOCK)
                assert door.status()["bundle"] == 1
            return self.halves.pop(0)

    door.start(ready=False)
    assert door.ask(ApplyBundle(stream=Trickle())) == BundleApplied(number=2, is_new=True)
    door.assert_relocked_on_time()
    assert door.relay() == ONE_UNLOCK


@pytest.mark.parametrize("mishap", [signal.SIGSTOP, signal.SIGKILL], ids=["freezes", "dies"])
def test_a_failed_door_process_misses_the_watchdog_and_is_left_locked(door, mishap):
    """This plays systemd's part: the watchdog's SIGABRT, and then ExecStopPost."""
    address = f"palmgate-test-{os.getpid()}-{mishap}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("\0" + address)
        systemd.settimeout(60)
        door.environment |= {"NOTIFY_SOCKET": "@" + address, "WATCHDOG_USEC": "400000"}
        door.configure(lock={"unlock_s": 30, "relay_active": "low"})
        door.start(ready=False)
        assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
        camera_pid = wait_for(lambda: door.status()["eye_pid"])
        door.press_exit()
        door.process.send_signal(mishap)
        systemd.settimeout(0.4)
        with pytest.raises(TimeoutError):
            for _ in range(1000):
                systemd.recv(99)
    resource.prlimit(door.process.pid, resource.RLIMIT_CORE, (0, 0))
    door.process.send_signal(signal.SIGABRT)
    door.stop(signal.SIGCONT)
    assert door.relay() == ["locked", "unlocked"]

    door.config_path.write_text("broken since the service started")
    assert door.palmgate("idle").returncode == 0
    assert door.relay() == ONE_UNLOCK
    wait_for(lambda: has_ended(camera_pid))


def test_a_corrupted_database_is_rebuilt_and_the_door_works(door):
    door.site.folder.database.write_bytes(b"\xff" * 20_000)
    door.start()
    assert door.present("tenant-1") == ("granted", "palm")
    door.await_relay(ONE_UNLOCK)
    assert door.heard("log-gap") == [("log-gap", "database")]


def test_with_no_usable_palms_it_says_why_and_a_sync_mends_it(door):
    door.site.folder.bundle.write_bytes(door.site.folder.bundle.read_bytes()[:-1])
    door.hold_up("tenant-1")
    door.start(ready=False)
    wait_for(lambda: "cut-short" in door.status()["faults"].get("gallery", ""))
    door.site.send("tenant-1", templates=(Template("tenant-1", Hand.RIGHT, "aligned-lbp/2", b"?"),))
    wait_for(lambda: "template is damaged" in door.status()["faults"].get("gallery", ""))
    assert door.relay() == ["locked"]
    door.site.send("tenant-1")
    door.await_relay(ONE_UNLOCK)


def test_a_new_camera_process_that_finds_the_bundle_damaged_recovers_when_the_same_bundle_is_brought_again(door):
    door.start()
    sealed = door.site.folder.bundle.read_bytes()
    door.site.folder.bundle.write_bytes(sealed[:-1])
    os.kill(door.status()["eye_pid"], signal.SIGKILL)
    door.await_event("fault", "gallery")
    assert door.site.offer(sealed) == (1, False)
    wait_for(door.is_ready)
    assert door.present("tenant-1") == ("granted", "palm")


def test_a_template_damaged_under_the_running_service_opens_nothing_until_the_bundle_is_brought_again(door):
    door.site.send("tenant-2", "tenant-1")
    door.start()
    sealed = door.site.folder.bundle.read_bytes()
    door.site.folder.bundle.write_bytes(sealed[:-1] + bytes([sealed[-1] ^ 1]))
    camera_pid = door.status()["eye_pid"]
    door.hold_up("tenant-1")
    door.await_event("fault", "gallery")
    assert door.relay() == ["locked"]
    door.take_away()
    door.site.offer(sealed)
    wait_for(door.is_ready)
    assert door.present("tenant-1") == ("granted", "palm")
    assert door.status()["eye_pid"] == camera_pid
    assert not [path for path in open_files(camera_pid) if path.name == "bundle (deleted)"]


def test_timed_rules_wait_for_a_trusted_clock_and_a_clock_step_does_not_touch_the_lock(door):
    door.site.send(credential("tenant-1", valid_until=date(2150, 1, 1)))
    door.start()
    assert door.present("tenant-1") == ("denied", "clock-untrusted")
    assert door.palmgate("set-time", "2149-01-01 09:00").returncode == 0
    door.hold_up("tenant-1")
    door.await_event("unlocked", "palm")
    door.ask(SetTime(time_ms=round(time.time() * 1000), source="signed-time"))
    door.await_relay(ONE_UNLOCK)
    door.assert_relocked_on_time()
    door.pi.get_network_time()
    door.await_event("clock", "network-time")
    assert [row.time_trusted for row in door.site.rows() if row.event in ("denied", "granted")] == [False, True]


def test_an_empty_scene_writes_nothing(door):
    def files():
        return {file.name: file.stat().st_mtime_ns for file in door.site.folder.path.iterdir()}

    door.start()
    door.await_event("started", None)
    before = files()
    time.sleep(2.5)
    assert files() == before
    assert door.relay() == ["locked"]


def test_a_camera_that_cannot_see_the_white_leds_opens_nothing(door):
    """The simulated scene ignores the LEDs, just as a screen would."""
    door.configure(lights={"left_pin": 23, "right_pin": 24}, security={"accept_photos": False}, camera={"fps": 30})
    door.start()
    assert door.present("tenant-1") in [("denied", "not-live"), ("retry", "lights"), ("retry", "poor-view")]
    levels = door.ask(MeasureWhiteLeds())
    door.stop()
    assert door.relay() == ["locked"]
    assert isinstance(levels, LedLevels)
    for pin in (23, 24):
        history = [level for _, level in door.board.history(pin)]
        assert (Level.HIGH in history, history[-1]) == (True, Level.LOW)


def test_a_camera_process_that_cannot_start_says_why_and_the_exit_still_works(door):
    door.configure(lights={"left_pin": 23, "right_pin": 24})
    door.board.claim(23)
    door.start(ready=False)
    wait_for(lambda: "white LEDs' pins: GPIO busy" in door.status()["faults"].get("eye", ""))
    door.press_exit()
    door.await_relay(ONE_UNLOCK)


def test_an_unwritable_working_directory_is_explained(door):
    refusal = door.site.palmgate("run", env=door.environment, cwd="/proc")
    assert (refusal.returncode, door.relay()) == (1, [])
    assert "writable working directory" in refusal.stderr
