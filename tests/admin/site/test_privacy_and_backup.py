import json
import random
import re
import zipfile
from collections import Counter
from functools import partial

import pytest
import sqlcipher3

from palmgate.model.errors import PalmgateError
from palmgate_admin.site import leftovers, privacy
from palmgate_admin.site.database import SCRATCH_PREFIX
from palmgate_admin.site.doors import reader_changes
from palmgate_admin.site.palms import storage
from palmgate_admin.site.people import directory
from palmgate_admin.site.people.list_import import import_people
from palmgate_admin.site.vault import backup, lifecycle
from tests.support.admin import PASSPHRASE

ID, NAME, CONSENT = "leaver-7731", "Occupant of flat Quince", "form 5524 in the blue binder"


def files_under(*folders):
    return b"".join(path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file())


class Unencrypted(sqlcipher3.Connection):
    """Leaves the site's files as someone who had the key would see them, free pages included."""

    def execute(self, statement, *values):
        return super().execute("" if statement.startswith("PRAGMA key") else statement, *values)


@pytest.fixture
def unencrypted(monkeypatch):
    monkeypatch.setattr(sqlcipher3, "connect", partial(sqlcipher3.connect, factory=Unencrypted))


@pytest.fixture
def leaver(admin):
    directory.add_person(admin.site, ID, name=NAME, groups=["tenants"])
    admin.run("enrol", ID, *admin.photos(1), "--consent", CONSENT)
    return directory.get_person(admin.site, ID)


def test_nothing_personal_is_readable_on_the_laptop_or_the_stick(admin, leaver):
    door = admin.door("front")
    door.log(("granted", "palm", leaver.token))
    admin.round_trip(door)
    admin.run("backup", admin.stick)
    stored = files_under(admin.site.folder, admin.stick)
    picture = storage.samples_of(admin.site, leaver.token)[0].picture
    template = storage.templates(admin.site, with_revoked=True)[0].data
    for secret in (
        ID.encode(),
        NAME.encode(),
        CONSENT.encode(),
        leaver.token.encode(),
        picture[900:950],
        template[:40],
    ):
        assert secret not in stored
    assert NAME.encode() not in files_under(door.state.folder.path)


def test_erase_leaves_nothing_in_any_page_of_the_site(unencrypted, admin):
    # Edits make SQLite move rows between pages, which leaves stray copies of a few. Those are the people to erase.
    chance = random.Random(0)
    for _ in range(3):
        order = chance.sample(range(1000), 1000)
        rows = [f"p{number:03}-x,occupant-{number:03}-{'n' * chance.randrange(150)}" for number in order]
        import_people(admin.site, "\n".join(["id,name", *rows]).encode())
    leftovers.purge(admin.site)
    copies = Counter(re.findall(r"p\d{3}-x", files_under(admin.site.folder).decode("latin-1")))
    leavers = [person_id for person_id, _ in copies.most_common(3)]
    admin.people(*leavers)
    with admin.site.reading() as db:
        secrets = dict(db.execute("SELECT id, secret FROM person"))
    for person_id in leavers:
        traces = person_id.encode(), f"occupant-{person_id[1:4]}".encode(), secrets[person_id]
        assert all(trace in files_under(admin.site.folder) for trace in traces)
        privacy.erase(admin.site, person_id)
        assert not any(trace in files_under(admin.site.folder) for trace in traces)
    assert directory.list_people(admin.site).total == 997
    with admin.site.reading() as db:
        assert [db.execute(f"SELECT count(*) FROM {table}").fetchone() for table in ("palm", "sample", "consent")] == [
            (0,)
        ] * 3


def test_erase_removes_the_copy_that_a_killed_backup_left(admin):
    admin.people(ID)
    (scratch := admin.site.folder / f"{SCRATCH_PREFIX}left").mkdir()
    (scratch / "site.db").touch()
    privacy.erase(admin.site, ID)
    assert not scratch.exists()


def test_a_door_that_has_confirmed_a_revocation_is_not_said_to_hold_or_admit_them(admin):
    admin.people(ID)
    front, _ = admin.door("front"), admin.door("back")
    admin.run("revoke", ID)
    admin.round_trip(front)
    assert "until they are synced: back." in admin.run("revoke", ID).stdout
    assert "until synced: back." in admin.run("erase", ID).stdout


def test_erase_reaches_each_reader_and_lists_what_still_holds_them(admin):
    admin.run("backup", admin.folder / "before-they-came.bak")
    admin.people(ID, "stays")
    front, store, stolen = admin.door("front"), admin.door("store", "staff"), admin.door("stolen")
    front.log(("granted", "palm", directory.get_person(admin.site, ID).token))
    admin.round_trip(front, store, stolen)
    reader_changes.remove_reader(admin.site, "stolen")
    admin.run("backup", admin.folder / "holds-them.bak")

    said = admin.run("erase", ID).stdout
    assert "until synced: front." in said and "wiped: stolen." in said
    assert "holds-them" in said and "before-they-came" not in said
    assert "PENDING: erase" in admin.run("status").stdout
    assert admin.round_trip(front, store).unconfirmed == []
    assert front.knows() == ["stays"]
    assert front.palms() == ["stays"]
    assert ID.encode() not in files_under(front.state.folder.path)
    assert ID not in admin.run("log", "--json").stdout
    (entry,) = admin.lines("log", "--outcome", "granted")
    assert (entry["person"], entry["erased"]) == (None, True)

    admin.people(ID)
    assert admin.lines("log", "--person", ID, "--outcome", "granted") == []


def test_an_export_holds_all_on_one_person_and_nothing_on_others(admin, leaver):
    admin.people("neighbour")
    door = admin.door("front")
    door.log(
        ("granted", "palm", leaver.token), ("granted", "palm", directory.get_person(admin.site, "neighbour").token)
    )
    admin.round_trip(door)
    admin.run("people", "export", ID, "--output", admin.folder / "them.zip")
    with zipfile.ZipFile(admin.folder / "them.zip") as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    record = json.loads(files["person.json"])
    assert (record["name"], record["groups"], record["readers"]) == (NAME, ["tenants"], ["front"])
    assert record["palms"][0]["consents"][0]["text"] == CONSENT
    assert files["pictures/1-right.jpg"] == storage.samples_of(admin.site, leaver.token)[0].picture
    assert files["templates/right.bin"] and files["log.csv"].count(b'"granted"') == 1
    assert b"neighbour" not in b"".join(files.values())


def test_a_backup_restores_with_the_passphrase_or_the_printed_key(admin, leaver):
    first = admin.run("backup", path := admin.folder / "copy.bak").stdout
    key = first.split("Recovery key: ")[1].split()[0]
    assert key not in admin.run("backup", admin.folder).stdout
    assert "already exists" in admin.run("backup", path, expect=1).stderr
    assert "already a site" in admin.run("restore", path, expect=1).stderr
    for number, secret in enumerate((PASSPHRASE, key)):
        with backup.restore(path, admin.folder / f"restored-{number}", secret) as restored:
            assert restored.identity == admin.site.identity
            assert directory.get_person(restored, ID) == leaver
            assert storage.samples_of(restored, leaver.token) == storage.samples_of(admin.site, leaver.token)
            assert [each.path for each in backup.list_backups(restored)] == [path]
    elsewhere = ("--site", admin.folder / "by-command")
    assert "sync every door" in admin.run(*elsewhere, "restore", path).stdout
    assert ID in admin.run(*elsewhere, "people", "list").stdout
    admin.run("backups", "--forget", path)
    assert len(backup.list_backups(admin.site)) == 1


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[:-5000], "cut short"),
        (lambda data: data + b"x", "longer than it should be"),
        (lambda data: data[:9000] + bytes([data[9000] ^ 1]) + data[9001:], "altered or damaged"),
        (lambda data: data[:17] + b"\2" + data[18:], "backup format 2"),
        (lambda data: b"", "not a Palmgate backup"),
    ],
)
def test_a_spoilt_backup_is_refused_and_makes_no_site(admin, spoil, cause):
    path = backup.make_backup(admin.site, admin.folder).path
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(PalmgateError, match=cause):
        backup.restore(path, admin.folder / "restored", PASSPHRASE)
    assert not lifecycle.site_exists(admin.folder / "restored")


def test_a_backup_to_an_unplugged_stick_is_refused(admin):
    assert "no folder" in admin.run("backup", admin.folder / "STICK", expect=1).stderr
    assert not (admin.folder / "STICK").exists()
