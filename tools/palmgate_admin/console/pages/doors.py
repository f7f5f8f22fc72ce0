"""Doors: adding one, its health and rules, and replacing or removing its reader."""

from typing import Any

from flask import Blueprint, Response, render_template, request, url_for

from palmgate.exchange.keys import Identity, Role
from palmgate.model.errors import PalmgateError
from palmgate.model.rules import EVERYONE
from palmgate_admin.console import places, web
from palmgate_admin.console.stale import unless_changed
from palmgate_admin.site.access import groups, schedules
from palmgate_admin.site.database import Site
from palmgate_admin.site.doors import modes, reader_changes, readers, status
from palmgate_admin.site.doors.policy import Admit, Policy
from palmgate_admin.sync import pairing
from palmgate_admin.sync.broker.setting_up import welcome, withdraw

pages = Blueprint("doors", __name__, url_prefix="/doors")
_CHANGES_SHOWN = 20


@pages.get("")
def listing() -> str:
    return render_template("doors.html", **_choices())


@pages.get("/new")
def new() -> str:
    page = "station_new.html" if "station" in request.args else "door_new.html"
    return render_template(page, policy=Policy([Admit(EVERYONE)]), **_choices())


@pages.get("/site-identity")
def site_identity() -> Response:
    return web.download(web.site().identity.to_text() + "\n", "site.id", "application/octet-stream")


@pages.post("/new")
def add() -> Response:
    site, name = web.site(), web.text("name")
    if web.text("way") == "network":
        if readers.find_reader(site, name):
            raise PalmgateError(f'There is already a door "{name}". Pair it from its own page.')
        reader = pairing.pair_reader(site, name, _typed_login(), _typed_policy())
    else:
        reader = reader_changes.add_reader(site, name, _uploaded_identity(), _typed_policy())
    notice = f"{reader.name} has been added. Check that its reader printed {reader.identity.fingerprint}, then sync."
    return web.done(" ".join([notice, *welcome(site)]), url_for(".show", name=reader.name))


@pages.get("/<name:name>")
def show(name: str) -> str:
    site = web.site()
    with site.reading():
        reader = readers.get_reader(site, name)
        return render_template(
            "door.html",
            door=status.door_status(site, reader),
            policy=reader.policy,
            changes=status.pending_changes(site, reader, _CHANGES_SHOWN),
            **_choices(),
        )


@pages.post("/<name:name>/rules")
def set_rules(name: str) -> Response:
    with unless_changed(_shown, name) as site:
        old = readers.get_reader(site, name).policy
        kept = old.remote_unlock, old.home_assistant_unlock, old.home_assistant_ids
        reader_changes.set_policy(site, name, _typed_policy().with_remote(*kept))
    return web.changed("The rules have been saved. They take effect when the door is synced.")


@pages.post("/<name:name>/pair")
def pair(name: str) -> Response:
    pairing.pair_reader(web.site(), name, _typed_login())
    return web.done(f"{name} can now be synced over the network.")


@pages.post("/<name:name>/replace")
def replace(name: str) -> Response:
    with unless_changed(_shown, name) as site:
        old, reader = readers.get_reader(site, name), reader_changes.replace_reader(site, name, _uploaded_identity())
    notice = f"{name} has a new reader. Check that it printed {reader.identity.fingerprint}, then sync."
    return web.done(" ".join([notice, *withdraw(site, old), *welcome(site)]))


@pages.post("/<name:name>/remove")
def remove(name: str) -> Response:
    with unless_changed(_shown, name) as site:
        reader = reader_changes.remove_reader(site, name)
    notice = f"{name} has been removed. Its reader obeys its last sync until you wipe its card."
    return web.done(" ".join([notice, *withdraw(site, reader)]), url_for(".listing"))


def _shown(site: Site, name: str) -> tuple[int, Policy]:
    """Not the whole reader, which changes with every sync."""
    reader = readers.get_reader(site, name)
    return reader.serial, reader.policy


def _choices() -> dict[str, Any]:
    site = web.site()
    return {
        "groups": [group.name for group in groups.list_groups(site)],
        "schedules": [schedule.name for schedule in schedules.list_schedules(site)],
        "lockdowns_ordered": modes.lockdowns_ordered(site),
        "site_fingerprint": site.identity.fingerprint,
    }


def _uploaded_identity() -> Identity:
    name, data = web.upload("identity", "the reader's identity file")
    return Identity.parse(data, Role.READER, name)


def _typed_policy() -> Policy:
    who, when = request.form.getlist("group"), request.form.getlist("schedule")
    if len(who) != len(when):
        raise PalmgateError("Each group needs its hours.")
    return Policy(
        [Admit(group, schedule or None) for group, schedule in zip(who, when, strict=True)],
        pin_fallback=web.ticked("pin_fallback"),
        use_last_known_time=web.ticked("use_last_known_time"),
        hold_open=web.text("hold_open") or None,
        lockdown_group=web.text("lockdown_group") or None,
    ).with_pin(web.text("pin") or "never")


def _typed_login() -> pairing.Login:
    return pairing.Login(
        web.text("address"),
        web.whole_number(web.text("port"), "port", 65535),
        places.typed_path(web.text("key_file")) if web.text("key_file") else None,
        web.text("host_key") or None,
        password=request.form.get("password", ""),
    )
