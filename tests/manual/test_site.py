"""The pages about running a site, as an admin with no network would follow them."""

import json
import re
import subprocess

import cv2

from palmgate.simulation.drawn_hands import draw_hand
from tests.support.admin import PASSPHRASE, admin
from tests.support.manual import CHECKOUT, Page

__all__ = ["admin"]
# tests/install/test_units.py runs these lines with a real stick's device.
SUDO = 'case "$1" in mount | umount) ;; *) "$@" ;; esac'


def test_run_a_site(tmp_path):
    page_text = (CHECKOUT / "docs/site.md").read_text("utf-8")
    (tmp_path / "staff.csv").write_text(re.search(r"```csv\n(.*?)```", page_text, re.DOTALL)[1])
    for shot, name in enumerate(("first", "second", "third", "another")):
        cv2.imwrite(str(tmp_path / f"{name}.jpg"), draw_hand(1, shot))
    (tmp_path / "STICK").mkdir()

    pi = {"PALMGATE_STATE": tmp_path / "pi"}
    with Page("docs/site.md", tmp_path, pi, {"/mnt": "STICK"}, {"sudo": SUDO}) as page:
        page.run("sync --folder")
        as_when_plugged_in = ["palmgate", "sync", "--folder", tmp_path / "STICK"]
        subprocess.run(as_when_plugged_in, env=page.environment, check=True)
        assert "Wrote nights.csv" in page.run_the_rest()

    assert "name" in (tmp_path / "nights.csv").read_text("utf-8-sig")
    assert len(list((tmp_path / "STICK").glob("*.palmgate-backup"))) == 1


def test_modes_and_cards(admin, tmp_path):
    admin.people("tenant-1", "cleaner")
    admin.door("front")
    for group in ("wardens", "medics"):
        admin.run("group", "add", group, "cleaner")
    site = {"PALMGATE_SITE": admin.site.folder, "PALMGATE_PASSPHRASE": PASSPHRASE}

    with Page("docs/modes.md", tmp_path, site) as page:
        page.run("--group medics")
        assert json.loads(admin.run("status", "--json").stdout)["lockdown"]["group"] == "medics"
        page.run_the_rest()
    status = json.loads(admin.run("status", "--json").stdout)
    assert (status["lockdown"], status["open_hours"]) == (None, "shop")

    with Page("docs/panel.md", tmp_path, site) as page:
        page.run_the_rest()
    assert "12:345" in admin.run("people", "show", "cleaner").stdout
