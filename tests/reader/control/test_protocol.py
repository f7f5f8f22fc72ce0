"""The control socket's two ends, with handlers of the test's own."""

import io
import socket
import subprocess
import sys
from contextlib import closing

import pytest

from palmgate.control import client, feed
from palmgate.control.messages import Request, Subscription, Upload, socket_address
from palmgate.control.server import ControlServer, Handlers
from palmgate.model.errors import PalmgateError
from palmgate.store.folder import StateFolder
from tests.support.running_door import wait_for


class Double(Request[int]):
    number: int


class Echo(Upload[bytes]):
    pass


class Listen(Subscription[str]):
    pass


HANDLERS = Handlers()
HANDLERS.of(Double)(lambda _, request: 2 * request.number)
HANDLERS.of(Echo)(lambda _, request: request.stream.read())
HANDLERS.of(Listen)(lambda news, _: news.follow())


@pytest.fixture
def news():
    return feed.Feed()


@pytest.fixture
def folder(tmp_path, news):
    folder = StateFolder(tmp_path / ("deep" * 30))
    folder.path.mkdir()
    with closing(ControlServer(folder, HANDLERS, news)):
        yield folder
    assert not client.is_running(folder)


def test_a_request_gets_its_own_type_of_reply(folder):
    assert client.ask(folder, Double(number=21)) == 42
    for sent in (b"", bytes(range(256)) * 4000):
        assert client.ask(folder, Echo(stream=io.BytesIO(sent))) == sent


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (b'{"protocol": 1, "request": "status", "arguments": {}}', b"another version"),
        (b'{"protocol": 2, "request": "Halve", "arguments": {}}', b"does not know"),
        (b'{"protocol": 2, "request": "Double", "arguments": {"number": "many"}}', b"does not know"),
        (b"[" * 4000, b"does not know"),
    ],
)
def test_a_bad_call_is_refused_and_the_next_is_served(folder, line, words):
    with socket.socket(socket.AF_UNIX) as connection, socket_address(folder) as address:
        connection.connect(address)
        connection.sendall(line + b"\n")
        assert words in connection.recv(999)
    assert client.ask(folder, Double(number=1)) == 2


def test_a_subscriber_that_stops_reading_holds_nobody_up_and_is_told_of_the_gap(folder, news):
    items = [f"{number:01000}" for number in range(3 * feed.MAX_BACKLOG)]
    heard = []
    with client.subscribe(folder, Listen()) as stalled, client.subscribe(folder, Listen()) as prompt:
        for item in items:
            news.publish(item)
            assert next(prompt) == item
        with pytest.raises(PalmgateError, match="some were missed"):
            heard.extend(stalled)
    assert feed.MAX_BACKLOG <= len(heard) < len(items)
    assert heard == items[: len(heard)]


def test_a_subscriber_that_hangs_up_is_forgotten_on_a_quiet_door(folder, news, monkeypatch):
    monkeypatch.setattr(feed, "KEEP_ALIVE_S", 0.01)
    with client.subscribe(folder, Listen()):
        assert len(news._backlogs) == 1
    wait_for(lambda: not news._backlogs)


def test_status_loads_nothing_that_only_the_service_needs():
    script = "import sys, palmgate.cli.main, palmgate.cli.status; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "pydantic" in loaded
    assert not {"numpy", "cv2", "nacl", "filelock", "sqlite3", "gpiozero"} & set(loaded)
