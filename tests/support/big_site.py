"""Fill a site with made-up people and a year's log, through the same functions as real ones."""

import random

from palmgate.exchange.keys import Keys
from palmgate.exchange.report import LogSegment
from palmgate.model.events import LogRow
from palmgate.model.hands import Hand
from palmgate.model.recognition import Sample, Template
from palmgate_admin.site import palms, people, readers, schedules
from palmgate_admin.site.hours import parse_span
from palmgate_admin.site.methods import check_recognition
from palmgate_admin.site.people_import import import_people
from palmgate_admin.site.settings import recognition_of
from palmgate_admin.sync.log_merge import merge_log

DOORS = ("front", "back", "office", "store", "workshop", "yard")
YEAR_MS = 365 * 86_400_000
TEMPLATE_BYTES = 4096


def give_palms(site, person_ids, data=None):
    """Random bytes stand for each template unless `data` is given, so these people can be synced but not matched."""
    settings = recognition_of(site)
    version, noise = check_recognition(settings), random.Random(0)
    with site.writing():
        for person_id in person_ids:
            person = people.find_person(site, person_id) or people.add_person(site, person_id)
            template = Template(person.id, Hand.RIGHT, version, data or noise.randbytes(TEMPLATE_BYTES))
            sample = Sample(noise.randbytes(200), Hand.RIGHT, True)
            palms.store_palm(site, person.token, template, [sample], settings.locator, "signed form")


def chained(rows, link=""):
    """`LogRow`s with their hash chain filled in."""
    linked = []
    for row in rows:
        linked.append(row.chained_to(link))
        link = linked[-1].link
    return tuple(linked)


def fill(site, people=10_000, log_rows=1_000_000, doors=DOORS, template=None):
    """Returns each reader's `Keys` by name. The full size takes about a minute."""
    ids = [f"person-{number:05}" for number in range(people)]
    lines = (
        f"{id_},Tenant {number},{('staff', 'tenants', 'cleaners')[number % 3]}\n" for number, id_ in enumerate(ids)
    )
    import_people(site, ("id,name,groups\n" + "".join(lines)).encode())
    schedules.set_schedule(site, "office-hours", [parse_span("mon-fri 08:00-18:00")])
    keys = {name: Keys.for_reader(site.identity) for name in doors}
    for name in doors:
        admits = [readers.Admit("staff"), readers.Admit("everyone", "office-hours")]
        readers.add_reader(site, name, keys[name].identity, readers.Policy(admits))
    give_palms(site, ids, template)
    with site.reading() as db:
        tokens = [token for (token,) in db.execute("SELECT token FROM person ORDER BY key")]
    for reader in readers.list_readers(site):
        rows = chained(_year_of_rows(reader.name, log_rows // len(doors), tokens, site.now_ms()))
        merge_log(site, reader.serial, [LogSegment(reader.name, 1, "", rows)])
    return keys


def _year_of_rows(epoch, count, tokens, now_ms):
    chance, number = random.Random(epoch), 0
    while True:
        time_ms, token = now_ms - YEAR_MS + YEAR_MS * number // max(count, 1), chance.choice(tokens)
        visit = [("granted", "palm", token), ("unlocked", "palm", token), ("locked", "time-up", "")]
        if chance.random() < (0.5 if token in tokens[:3] else 0.05):
            visit.insert(0, ("denied", "stranger", ""))
        elif chance.random() < 0.03:
            visit = [("denied", "outside-schedule", token)]
        for step, happening in enumerate(visit):
            if (number := number + 1) > count:
                return
            yield LogRow(epoch, number, time_ms + step, True, *happening)
