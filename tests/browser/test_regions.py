"""The demo's regions in Chromium: their names, notes and exports, and Present."""

import json
from shutil import copytree

import pytest
from playwright.sync_api import expect

from alice_viz.cli.main import main
from alice_viz.report.story import HEADINGS
from benchmarks.driving import DELTA, drag, serving, settle
from tests.browser.reading import go_to, release, table_of

pytestmark = pytest.mark.browser


def listed(run, capsys, *options):
    capsys.readouterr()
    assert main(["regions", str(run), "--json", *options]) == 0
    return json.loads(capsys.readouterr().out)["regions"]


def card(page, region):
    return page.locator(f".st-key-view_card_{region['id']} .av-card")


def write(page, region, name, note):
    page.locator(f".st-key-edit_{region['id']}").get_by_role("button", name="Name and note").click()
    form = page.get_by_test_id("stPopoverBody")
    if name:
        form.get_by_role("textbox", name="Name").fill(name)
    form.get_by_role("textbox", name="Note").fill(note)
    form.get_by_role("button", name="Save").click()
    expect(card(page, region)).to_contain_text(note)
    page.keyboard.press("Escape")
    settle(page)


def test_a_name_and_a_note_survive_delta_a_filter_a_second_viewer_and_a_restart(page, visit, demo, tmp_path, capsys):
    run = copytree(demo._record.path, tmp_path / "copy")
    region = next(entry for entry in listed(run, capsys) if entry["name"] == "Noisy images")

    def is_shown(tab, *notes):
        expect(tab.get_by_role("group", name="For Monday")).to_have_count(1)
        for note in notes:
            expect(card(tab, region)).to_contain_text(note)

    with serving(run) as address:
        visit("regions", address)
        other = page.context.new_page()
        other.goto(f"{address}/regions")
        settle(other)
        write(page, region, "For Monday", "Ask the supplier.")
        drag(page, DELTA, 0.3)
        release(page, "delta")
        is_shown(page, "Ask the supplier.")
        page.get_by_role("button", name="All rows").click()
        page.get_by_test_id("stPopoverBody").get_by_text("noisy", exact=True).click()
        expect(page.locator(".st-key-filter_rows")).to_contain_text("source is noisy")
        settle(page)
        is_shown(page, "Ask the supplier.")
        write(other, region, None, "The camera is old.")  # which has not seen the first note
        is_shown(other, "Ask the supplier.", "The camera is old.")
        other.close()
    with serving(run) as address:
        visit("map?method=paper", address)
        page.locator(".av-region", has_text="For Monday").click()
        is_shown(page, "Ask the supplier.", "The camera is old.")


def test_a_card_its_export_and_the_command_agree(page, visit, demo, capsys):
    visit("regions?error=cross-entropy&delta=0.5&epsilon=0.6")
    regions = listed(demo._record.path, capsys, "--error", "cross-entropy", "--delta", "0.5", "--epsilon", "0.6")
    confirmed = [region for region in regions if region["confirmed"]]
    expect(page.locator(".av-card")).to_have_count(len(confirmed))
    for number, region in enumerate(confirmed[:3], 1):
        expect(page.get_by_role("group", name=f"{number}. {region['name']}")).to_be_visible()
        stats, rows = card(page, region).locator(".av-stat"), table_of(page, region["id"])
        expect(stats.nth(0).locator("strong")).to_have_text(f"{region['rows']} inputs")
        expect(stats.nth(1).locator("small")).to_have_text(f"{region['failures']} of {region['rows']}")
        assert (len(rows), (rows["error"] >= 0.5).sum()) == (region["rows"], region["failures"])
        assert rows["trusted"].sum() == region["trusted"]
        tile = card(page, region).locator("[data-row]").first
        row = rows.set_index("row").loc[int(tile.get_attribute("data-row"))]
        expect(tile).to_contain_text(row["prediction"])
        expect(tile).to_contain_text(row["label"])


def test_present_tells_the_story_in_plain_words(page, visit, demo, capsys):
    regions = [f"{n}. {region['name']}" for n, region in enumerate(listed(demo._record.path, capsys)[:5], 1)]
    visit("")
    go_to(page, "Regions")
    page.get_by_role("button", name="Present").click()
    for title in (*HEADINGS[:2], *regions, *HEADINGS[2:]):
        expect(page.get_by_role("heading", name=title)).to_be_visible()
        settle(page)
        words = page.locator(".stMain").inner_text().lower()
        assert [word for word in ("probe", "familiarity", "augrc", "layer") if word in words] == []
        page.keyboard.press("PageDown")
    expect(page.get_by_role("button", name="Next")).to_be_disabled()
    expect(page.get_by_test_id("stSidebar")).to_be_hidden()


def test_the_labels_to_check_follow_the_split_export_and_open_a_test_row(page, visit, demo):
    visit("regions")
    assert table_of(page, "suspect_labels")["file_row"].tolist() == demo.suspect_labels()["file_row"].tolist()
    page.get_by_role("radio", name="Test", exact=True).click()
    settle(page)
    apart = demo.suspect_labels("test", kind="no class")
    assert table_of(page, "no_class")["id"].tolist() == apart["id"].tolist()
    page.locator(".st-key-view_no_class button.av-tile").first.click()
    expect(page.get_by_role("dialog")).to_contain_text(demo.explain(apart["row"][0]).sentence.partition(": ")[2][1:])
