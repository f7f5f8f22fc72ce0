"""The broker: setting it up, the doors on it as they are now, and unlocking one."""

from pathlib import Path

from flask import Blueprint, Response, jsonify, render_template, request

from palmgate.model.errors import PalmgateError
from palmgate_admin.console import live, places, web
from palmgate_admin.console.stale import unless_changed
from palmgate_admin.site.database import Site
from palmgate_admin.site.doors import broker, reader_changes, readers
from palmgate_admin.site.doors.policy import Policy
from palmgate_admin.site.log import queries
from palmgate_admin.sync.broker import calls, mosquitto, setting_up

pages = Blueprint("network", __name__, url_prefix="/network")
_EVENTS_SHOWN = 15


@pages.get("")
def show() -> str:
    site, link = web.site(), web.unlocked().link
    chosen = broker.broker_of(site)
    folder = Path(chosen.own.folder) if chosen and chosen.own else site.folder.absolute().parent / "broker"
    return render_template(
        "network.html",
        broker=chosen,
        problem=link and link.problem,
        folder=folder,
        config=folder / mosquitto.CONFIG,
        home_login=folder / mosquitto.HOME_ASSISTANT_LOGIN,
        entries=queries.log_page(site, limit=_EVENTS_SHOWN).entries if chosen else [],
    )


@pages.get("/pulse")
def pulse() -> Response:
    """An open page asks this every second, and draws itself again when the answer changes."""
    web.not_use()
    return jsonify(pulse=live.pulse())


@pages.post("/mosquitto")
def set_up() -> Response:
    folder, port = places.typed_path(web.text("folder")), _typed_port(8883)
    copied_to = web.text("copied_to") or None
    notes = setting_up.set_up_mosquitto(
        web.site(), folder, web.text("host"), port, web.ticked("home_assistant"), copied_to
    )
    return web.done(" ".join(["The broker's files are written.", *notes]))


@pages.post("/existing")
def use_existing() -> Response:
    if not web.text("user"):
        raise PalmgateError("Type the user name that the doors are to log in with.")
    tls, certificate = web.ticked("tls"), request.files.get("certificate")
    notes = setting_up.use_broker(
        web.site(),
        web.text("host"),
        _typed_port(8883 if tls else 1883),
        (web.text("user"), request.form.get("password", "")),
        tls,
        certificate.read() if certificate and certificate.filename else None,
        web.ticked("home_assistant"),
    )
    return web.done(" ".join(["The broker took the login.", *notes]))


@pages.post("/off")
def turn_off() -> Response:
    broker.set_broker(web.site(), None)
    return web.done("The site has no broker now. Each door stays connected to it until it is synced.")


@pages.post("/<name:name>/choices")
def set_choices(name: str) -> Response:
    unlock = web.ticked("remote_unlock")
    choices = unlock, web.ticked("home_assistant_unlock"), web.ticked("home_assistant_ids")
    with unless_changed(_shown, name) as site:
        policy = readers.get_reader(site, name).policy
        if policy.home_assistant_unlock and not unlock:
            choices = False, False, choices[2]
        reader_changes.set_policy(site, name, policy.with_remote(*choices))
        broker.set_uses_broker(site, name, web.ticked("uses_broker"))
    return web.changed("The choices have been saved. They take effect when the door confirms them.")


@pages.post("/<name:name>/unlock")
def unlock(name: str) -> Response:
    link = web.unlocked().link
    reader = calls.unlock_door(web.site(), name, link.session if link else None)
    return web.done(f"{reader.name} has confirmed the unlock. It locks again by itself.")


def _shown(site: Site, name: str) -> tuple[int, Policy, bool]:
    reader = readers.get_reader(site, name)
    return reader.serial, reader.policy, reader.uses_broker


def _typed_port(usual: int) -> int:
    return web.whole_number(web.text("port"), "port", 65535) or usual
