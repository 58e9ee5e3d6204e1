"""The line's table in Chromium, on a site that has only files, as daylight saving begins."""

import csv
from datetime import datetime
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from smeltwise.host import Service, SimulatedClock
from smeltwise_console.formatting import since, when
from support.browser import LAPTOP, press, serious_faults
from support.console_site import PASSWORD
from support.meeting_line import COLD, POTS, SETTLING, STOPPED, reports, site_with
from support.plc import free_port

OSLO = ZoneInfo("Europe/Oslo")  # 29 March 2026 has 23 hours


def at(*parts, fold=0):
    return datetime(*parts, tzinfo=OSLO, fold=fold).timestamp()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    listen, clock = f"127.0.0.1:{free_port()}", SimulatedClock(at(2026, 4, 20, 8))
    config = f'[console]\nlisten = "{listen}"\n[advisors.voltage]\n'
    made = site_with(tmp_path_factory.mktemp("site"), reports(), config, 'timezone = "Europe/Oslo"')
    with Service(made, clock) as service:
        service.users.add("viewer", "viewer", PASSWORD)
        yield SimpleNamespace(url=f"http://{listen}", service=service, clock=clock)


def test_a_site_of_files_opens_on_its_table_which_sorts_filters_and_exports(visit):
    page = visit("viewer", viewport=LAPTOP)
    names = page.locator(".board tbody th[scope=row]")
    expect(page.locator("main")).to_contain_text("31 Mar 2026 The newest data is 20 days old")
    expect(page.locator(".decisions li")).to_contain_text([f"{COLD}ColdBath temperature is 941 °C"])
    assert names.all_inner_texts()[-2:] == [SETTLING, STOPPED] and names.count() == len(POTS)
    assert serious_faults(page) == [] and page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    for _ in range(2):
        page.get_by_role("link", name="Bath temperature °C").click()
    expect(names.first).to_have_text(COLD)
    expect(page.locator(".board td.odd").first).to_have_text("941 -17")
    page.get_by_label("Find pots").fill("Pot 101, COLD 槽")
    press(page, "Find")
    expect(names).to_have_count(3)
    with page.expect_download() as saved:
        page.get_by_role("link", name="Export CSV").click()
    with saved.value.path().open(encoding="utf-8-sig") as file:
        assert [row["asset"] for row in csv.DictReader(file)] == names.all_inner_texts()
    page.get_by_role("link", name="Exceptions").click()
    expect(names).to_have_text([COLD])
    page.goto("/table?name=line&day=2020-01-01")
    expect(page.locator("main").get_by_role("alert")).to_contain_text("No pot has any of")


def test_a_pots_page_draws_its_months_and_says_why_it_has_no_advice(visit):
    page = visit("viewer", f"/asset?name={COLD}", LAPTOP)
    expect(page.get_by_role("img", name=f"{COLD} from 941 to")).to_be_visible()
    expect(page.locator("#today")).to_contain_text("No advice for the voltage setpoint.")
    expect(page.locator("#today")).not_to_contain_text("resistance")
    expect(page.locator("#today")).to_contain_text("Cold, 31 Mar 2026")
    days = page.request.get(f"/asset/days?name={COLD}&table=line").json()
    assert list(days["panels"][0]["changes"].values()) == ["Setpoint 4.040 → 4.020 V"]
    assert days["times"][-3:] == [at(2026, 3, day) for day in (29, 30, 31)]
    page.goto("/")
    expect(page.locator("#attention")).to_contain_text(f"{COLD} Cold")


def test_the_table_turns_at_local_midnight_after_a_short_day(site, visit):
    page = visit("viewer")
    for now, day in ((at(2026, 3, 29, 23, 59), "28 Mar"), (at(2026, 3, 30, 0, 1), "29 Mar")):
        site.clock.set(now)
        page.goto("/table?name=line&days=7")
        expect(page.locator(".choice").first).to_contain_text(f"to {day} 2026")
    expect(page.locator(".choice").first).to_contain_text("23 Mar 2026 to")


def test_a_time_is_never_ambiguous(site, visit):
    first, second = (at(2025, 10, 26, 2, 30, fold=fold) for fold in (0, 1))
    assert [when(first, OSLO), when(second, OSLO)] == ["26 Oct 02:30 CEST", "26 Oct 02:30 CET"]
    assert since(at(2026, 3, 1, 23, 50), at(2026, 3, 2, 0, 5), OSLO) == "01 Mar 23:50"
    site.clock.set(second)
    page = visit("viewer", "/reports?name=handover&last=28800")
    expect(page.locator(".origin")).to_contain_text("2025-10-25 19:31 to 2025-10-26 02:31 CET")
