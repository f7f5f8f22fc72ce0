"""What the scripts do."""

from playwright.sync_api import expect

from palmgate_admin.console.links import seal
from palmgate_admin.site.access import schedules
from palmgate_admin.site.access.hours import describe_span, parse_span
from palmgate_admin.site.doors import readers
from palmgate_admin.site.doors.policy import Admit
from palmgate_admin.site.people import directory
from tests.support.admin import PASSPHRASE, photo
from tests.support.browser import HAND_ON_CAMERA
from tests.support.console import IDLE_S, MARKUP
from tests.support.page_checks import axe_faults, keyboard_faults, layout_faults

DROP = """(files) => {
  const dataTransfer = new DataTransfer();
  for (const [name, bytes] of Object.entries(files)) dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def fill_in(page, console, name):
    page.goto(console.address + "enrol")
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("They have been told this, and agree").check()


def test_dropped_photos_enrol_and_the_camera_then_catches_the_duplicate(page, console, admin):
    fill_in(page, console, MARKUP)
    files = {"one.jpg": photo(HAND_ON_CAMERA), MARKUP: b"text", "two.jpg": photo(HAND_ON_CAMERA, 1)}
    page.evaluate(DROP, {name: list(data) for name, data in files.items()})
    expect(page.get_by_role("list", name="Samples").get_by_role("img")).to_have_count(2)
    expect(page.locator("#photo-notes")).to_contain_text(f"{MARKUP}: not an image")
    assert axe_faults(page) + layout_faults(page) == []
    page.get_by_role("button", name="Save the palm").click()
    expect(page.get_by_role("heading", name="Enrolled. Now try it")).to_be_visible()
    expect(page.get_by_role("list", name="About this enrolment")).to_contain_text("The right palm's enrolment is")
    page.get_by_label("Choose photos").set_input_files(admin.photos(HAND_ON_CAMERA, [4]))
    expect(page.get_by_role("heading", name="Recognised as")).to_have_text(f"Recognised as {MARKUP}")
    assert axe_faults(page) + keyboard_faults(page) == []

    fill_in(page, console, "Visitor")
    page.get_by_role("button", name="Start the camera").click()
    expect(page.get_by_text("This palm is already enrolled as").filter(has_text=f"See {MARKUP}.")).to_be_visible()
    expect(page.get_by_alt_text("The new palm on the left")).to_be_visible()
    assert axe_faults(page) + layout_faults(page) == []
    assert page.evaluate("document.querySelector('video').srcObject") is None
    assert [person.name for person in directory.list_people(admin.site).people] == [MARKUP]


def test_a_refused_camera_is_explained_and_photos_take_over(page, console):
    page.add_init_script("navigator.mediaDevices.getUserMedia = () => Promise.reject({ name: 'NotAllowedError' })")
    fill_in(page, console, "Cleaner")
    page.get_by_role("button", name="Start the camera").click()
    expect(page.get_by_role("alert")).to_contain_text("The browser may not use the camera")
    expect(page.get_by_text("Drop photos of the palm here")).to_be_visible()


def test_the_week_grid_works_by_keyboard_and_leaves_other_hours_as_they_were(page, console, admin):
    schedules.set_schedule(admin.site, "Nights", [parse_span("sun 22:00-06:00"), parse_span("sat 09:15-12:40")])
    page.goto(f"{console.address}schedules/{seal('Nights')}")
    expect(page.get_by_role("checkbox", name="Saturday 09:00")).to_have_attribute("aria-checked", "mixed")
    page.get_by_role("button", name="Remove", exact=True).focus()
    # To Monday 08:00, where an hour and a half is marked, then back to 02:00, where a hole is cut in Sunday's night.
    for key in ["Tab", "Space", "Shift+ArrowRight", "Shift+ArrowRight", *["ArrowLeft"] * 14, "Space"]:
        page.keyboard.press(key)
    expect(page.get_by_role("textbox", name="Monday")).to_have_value("02:30-06:00, 08:00-09:30")

    page.get_by_role("textbox", name="Friday").fill("1pm-2pm")
    page.keyboard.press("Tab")
    expect(page.get_by_role("checkbox", name="Friday 13:30")).to_be_checked()
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Nights has been saved")
    assert sorted(map(describe_span, schedules.get_schedule(admin.site, "Nights").spans)) == [
        *("fri 13:00-14:00", "mon 02:30-06:00", "mon 08:00-09:30", "sat 09:15-12:40", "sun 22:00-02:00")
    ]


def test_a_refused_form_keeps_what_was_typed(page, console, admin):
    directory.add_person(admin.site, "night-cleaner")
    page.goto(console.address + "people/new")
    page.get_by_label("Name", exact=True).fill("Night cleaner")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text('There is already someone with the ID "night-cleaner".')
    page.get_by_label("ID", exact=True).fill("night-cleaner-2")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Night cleaner")


def test_a_search_narrows_as_it_is_typed_survives_back_and_feeds_a_group(page, console, admin):
    for name in ("Cleaner", "Tenant 1", "Tenant 2"):
        directory.add_person(admin.site, name.lower(), name=name, groups=["staff"] if name == "Cleaner" else [])
    admin.door("front")
    page.goto(console.address + "people")
    page.get_by_role("searchbox").fill("tenant")
    expect(page.locator("#tally")).to_have_text("2 people")
    assert "tenant" not in page.url
    page.get_by_role("link", name="Tenant 1", exact=True).click()
    page.wait_for_url("**/person/*")
    page.go_back()
    expect(page.locator("#tally")).to_have_text("2 people")
    page.get_by_label("Tick everyone on this page").check()
    page.get_by_role("button", name="Add to group").click()
    expect(page.get_by_text("2 people added to staff.")).to_be_visible()

    page.goto(f"{console.address}doors/{seal('front')}")
    page.get_by_role("button", name="Another group").click()
    page.get_by_role("combobox", name="Group").last.select_option("staff")
    page.get_by_role("button", name="Remove this rule").first.click()
    page.get_by_role("button", name="Save rules").click()
    expect(page.get_by_text("The rules have been saved")).to_be_visible()
    assert readers.get_reader(admin.site, "front").policy.admits == (Admit("staff"),)


def test_an_idle_page_clears_itself_and_comes_back_when_unlocked(page, console, admin):
    directory.add_person(admin.site, "cleaner", name="Cleaner")
    page.clock.install()
    page.goto(console.address + "people")
    console.clock.now += IDLE_S
    page.clock.fast_forward(10_000)
    expect(page.get_by_role("heading", name="The site is locked")).to_be_visible()
    page.wait_for_load_state()
    assert "Cleaner" not in page.content()
    page.get_by_label("Passphrase").fill(PASSPHRASE)
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="Cleaner", exact=True)).to_be_visible()

    page.route("**/heartbeat", lambda route: route.abort())
    page.wait_for_load_state()
    page.clock.fast_forward(10_000)
    expect(page.get_by_role("heading", name="The console has stopped")).to_be_visible()
    assert "Cleaner" not in page.content()
