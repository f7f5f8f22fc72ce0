"""Templates that stay in the sealed bundle until a search needs them."""

import random
import tracemalloc
from contextlib import ExitStack, suppress
from dataclasses import replace

import pytest

from palmgate.exchange import envelope
from palmgate.exchange.tombstones import AccessStatus
from palmgate.matching.aligned_lbp.template import SIZES
from palmgate.model.hands import Hand
from palmgate.model.recognition import Template
from palmgate.recognition.pipeline import Pipeline
from palmgate.store.in_force import BundleLost, open_in_force, read_in_force
from palmgate.store.rollback_guard import read_guard
from tests.support.reader_site import HANDS, hand, template

PEOPLE = [f"person-{number}" for number in range(300)]


def noise(people, hands=(Hand.RIGHT,), size=SIZES[-1]):
    rng = random.Random(0)
    return tuple(Template(person, side, "aligned-lbp/2", rng.randbytes(size)) for person in people for side in hands)


@pytest.fixture
def opened(site):
    with ExitStack() as stack:
        yield lambda: open_in_force(site.state, read_guard(site.folder.rollback_guard), stack)


def whole(site):
    return read_in_force(site.state, read_guard(site.folder.rollback_guard), with_templates=True).templates


def test_each_row_is_its_own_persons_when_tombstones_and_another_site_leave_palms_out(site, opened):
    people = PEOPLE[:6]
    sent = noise(people, (Hand.UNKNOWN, Hand.LEFT, Hand.UNKNOWN), size=40)
    site.send(*people, templates=sent, random_id="first")
    fewer = tuple(each for each in sent if (each.person, each.hand) != (people[3], Hand.LEFT))
    site.send(*people, templates=fewer, tombstones=(site.tombstone(people[1], AccessStatus.REVOKED),), random_id="copy")
    bundle, stored = opened()
    found = [replace(each, data=stored.read(row)) for row, each in enumerate(bundle.templates)]
    assert (len(stored), found) == (14, [each for each in fewer if each.person != people[1]])


def test_a_search_answers_as_it_does_from_memory_and_keeps_under_a_third(site, opened):
    sent = (*noise(PEOPLE[:150]), template("tenant-2"), *noise(PEOPLE[150:]), template("tenant-1"))
    site.send(*PEOPLE, "tenant-1", "tenant-2", templates=sent)
    pipeline, (bundle, stored) = Pipeline(), opened()
    gallery, in_memory = pipeline.gallery(), pipeline.gallery(whole(site))
    tracemalloc.start()
    gallery.fill_from(bundle.templates, stored)
    kept_bytes = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept_bytes < len(sent) * SIZES[-1] / 3
    palms = [pipeline.find(hand(name)) for name in HANDS]
    assert [gallery.identify(palm) for palm in palms] == [in_memory.identify(palm) for palm in palms]
    assert [gallery.identify(palm).person for palm in palms] == ["tenant-1", "tenant-2", None]


def test_a_later_sync_does_not_change_what_an_open_bundle_gives(site, opened):
    first = noise(PEOPLE[:3])
    site.send(*PEOPLE[:3], templates=first)
    _, stored = opened()
    site.send(*PEOPLE[:3], templates=first[::-1])
    assert [stored.read(row) for row in range(3)] == [each.data for each in first]


@pytest.mark.parametrize("change", ["flipped", "cut short", "swapped", "another bundle"])
def test_a_file_changed_in_place_never_gives_a_row_other_bytes(site, opened, change):
    sent = noise(PEOPLE[:9])
    site.send(*PEOPLE[:9], templates=sent)
    _, stored = opened()
    sealed, part = site.folder.bundle.read_bytes(), 4 + SIZES[-1] + 16
    site.number -= 1
    changed = {
        "flipped": sealed[:-99] + bytes([sealed[-99] ^ 1]) + sealed[-98:],
        "cut short": sealed[:-part],
        "swapped": sealed[: -2 * part] + sealed[-part:] + sealed[-2 * part : -part],
        "another bundle": site.seal(*PEOPLE[:9], templates=sent[::-1]),
    }
    site.folder.bundle.write_bytes(changed[change])
    for row, each in enumerate(sent):
        with suppress(BundleLost):
            assert stored.read(row) == each.data
    with pytest.raises(BundleLost):
        stored.read(8)


@pytest.mark.parametrize("parts_kept", [0, 1, 3, 5])
def test_a_signed_bundle_with_other_parts_than_it_lists_is_refused(site, opened, parts_kept):
    site.send(*PEOPLE[:2], templates=noise(PEOPLE[:2]))
    with site.folder.bundle.open("rb") as file:
        header = envelope.read_header(file, envelope.Kind.BUNDLE, site.keys.identity, site.state.identity)
        parts = [*envelope.read_parts(file, header, site.state.keys), b"one more"][:parts_kept]
    site.folder.bundle.write_bytes(envelope.seal(header.kind, header.number, parts, site.keys, site.state.identity))
    with pytest.raises(BundleLost, match="malformed"):
        opened()
