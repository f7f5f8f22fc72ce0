"""Starts the camera process, talks to it, and replaces it when it dies or falls silent."""

import itertools
import os
import select
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from palmgate.config.sections import Config
from palmgate.control.camera_messages import (
    FROM_CAMERA,
    MAX_LINE_BYTES,
    Answer,
    CameraRequest,
    Heartbeat,
    Question,
    Verdict,
    Wanted,
)
from palmgate.hardware.systemd import runtime_file
from palmgate.model.errors import PalmgateError
from palmgate.model.reasons import Fault

SILENCE_S = 8.0
LOADING_SILENCE_S = 60.0
UNKILLABLE_AFTER_S = 20.0
REBOOT_REQUEST = "reboot-wanted"
_FIRST_PAUSE_S, _LONGEST_PAUSE_S, _HEALTHY_AFTER_S = 0.5, 30.0, 120.0
_EXIT_PATIENCE_S, _ANSWER_PATIENCE_S = 2.0, 10.0


class CameraSupervisor:
    """All waiting, even for the program to start, happens on its own thread, which also calls `heard` and `lost`."""

    def __init__(
        self,
        state: Path,
        config: Config,
        heard: Callable[[Heartbeat | Verdict], object],
        lost: Callable[[str], object],
    ) -> None:
        # A fresh interpreter, because a fork would keep the door's pins claimed.
        self._command = [sys.executable, "-P", "-m", "palmgate.camera.process", str(state)]
        self._command.append(config.model_dump_json())
        self._heard, self._lost = heard, lost
        self._process: subprocess.Popen[bytes] | None = None
        self._wanted: Wanted | None = None
        self._question_numbers = itertools.count(1)
        self._unanswered: dict[int, Future[Answer]] = {}
        self._writing = threading.Lock()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._supervise, name="camera", daemon=True)
        self._thread.start()

    @property
    def pid(self) -> int | None:
        process = self._process
        return process.pid if process else None

    def want(self, wanted: Wanted) -> None:
        if wanted != self._wanted:
            self._wanted = wanted
            self._send(wanted)

    def ask(self, request: CameraRequest) -> Any:
        """The request's reply. This waits, so it is not for the control loop."""
        number = next(self._question_numbers)
        future = self._unanswered[number] = Future()
        try:
            self._send(Question(number=number, request=request))
            answer = future.result(_ANSWER_PATIENCE_S)
        except TimeoutError as error:
            raise PalmgateError("The camera process is not answering. See `palmgate status`.") from error
        finally:
            self._unanswered.pop(number, None)
        if answer.error:
            raise PalmgateError(answer.error)
        return answer.reply

    def stop(self) -> None:
        self._stopping.set()
        self._hang_up()
        self._thread.join(_EXIT_PATIENCE_S)
        if process := self._process:
            process.kill()

    def _send(self, message: Wanted | Question) -> None:
        """Never blocks. A process that has stopped reading misses the message, and is soon replaced."""
        with self._writing, suppress(OSError, ValueError):
            if self._process and self._process.stdin:
                os.write(self._process.stdin.fileno(), message.line())

    def _supervise(self) -> None:
        pause_s = _FIRST_PAUSE_S
        while not self._stopping.is_set():
            began_s = time.monotonic()
            try:
                self._run_once()
            except OSError as error:
                self._lost(f"The camera process would not start: {error.strerror}.")
            if time.monotonic() - began_s > _HEALTHY_AFTER_S:
                pause_s = _FIRST_PAUSE_S
            self._stopping.wait(pause_s)
            pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)

    def _run_once(self) -> None:
        environment = {name: value for name, value in os.environ.items() if name != "NOTIFY_SOCKET"}
        environment["OPENBLAS_NUM_THREADS"] = "1"
        # With a heap for each thread, each would keep its own largest need, though they do not come together.
        environment["MALLOC_ARENA_MAX"] = "1"
        # In a group of its own, Ctrl-C reaches only the door, which then ends this one in good order.
        process = subprocess.Popen(
            self._command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, process_group=0
        )
        assert process.stdin and process.stdout
        os.set_blocking(process.stdin.fileno(), False)
        self._process = process
        if self._wanted:
            self._send(self._wanted)
        with process.stdout:
            why = self._listen(process.stdout.fileno())
        if not self._stopping.is_set():
            self._lost(why)
        self._hang_up()
        process.kill()
        self._reap(process)
        self._process = None

    def _listen(self, descriptor: int) -> str:
        """Returns why the process must be replaced."""
        unread, own_fault = bytearray(), None
        deadline_s = time.monotonic() + LOADING_SILENCE_S
        while select.select([descriptor], [], [], max(deadline_s - time.monotonic(), 0))[0]:
            if not (data := os.read(descriptor, 1 << 16)):
                return own_fault or "The camera process ended, and is being replaced."
            unread += data
            *lines, unread = unread.split(b"\n") if b"\n" in data else [unread]
            try:
                messages = [FROM_CAMERA.validate_json(line) for line in lines]
            except ValidationError:
                return "The camera process sent nonsense, and is being replaced."
            if len(unread) > MAX_LINE_BYTES:
                return "The camera process sent too much, and is being replaced."
            for message in messages:
                heartbeat = message if isinstance(message, Heartbeat) else Heartbeat()
                deadline_s = time.monotonic() + (LOADING_SILENCE_S if heartbeat.loading else SILENCE_S)
                own_fault = heartbeat.faults.get(Fault.CAMERA_PROCESS)
                if not isinstance(message, Answer):
                    self._heard(message)
                elif future := self._unanswered.pop(message.question, None):
                    future.set_result(message)
        return "The camera process stalled, and is being replaced."

    def _hang_up(self) -> None:
        with self._writing:
            if self._process and self._process.stdin:
                self._process.stdin.close()

    def _reap(self, process: subprocess.Popen[bytes]) -> None:
        try:
            process.wait(UNKILLABLE_AFTER_S)
        except subprocess.TimeoutExpired:
            # It is stuck in the camera's driver. The service may not reboot, so it asks a unit that may.
            self._lost("The camera process cannot be killed. The Pi needs a reboot.")
            if request := runtime_file(REBOOT_REQUEST):
                request.touch()
            process.wait()
