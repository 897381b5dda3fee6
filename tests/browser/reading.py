"""Reading what a page shows."""

from urllib.parse import parse_qs, urlsplit

import pandas as pd
from playwright.sync_api import expect

from benchmarks.driving import settle

MARKUP = (
    '<img src="http://outside.example/a.png" onerror="throw 1"> ![x](http://outside.example/b.png) </script><a '
    'href="http://outside.example">link</a> **b** $x$'
)


def query(page):
    return {name: values[0] for name, values in parse_qs(urlsplit(page.url).query).items()}


def live_values(page):
    return page.evaluate("AliceViz.live.values")


def assessed(demo, **settings):
    return demo._record.on_test(demo._record.settings(**settings))


def release(page, name):
    value = live_values(page)[name]
    page.mouse.up()
    page.wait_for_url(lambda url: float(query(page).get(name, "nan")) == value)
    settle(page)


def traces(page, index=0):
    return page.locator(".js-plotly-plot").nth(index).evaluate("plot => plot.data")


def zoom(page):
    return page.locator(".av-map .js-plotly-plot").evaluate(
        "plot => [...plot._fullLayout.xaxis.range, ...plot._fullLayout.yaxis.range]"
    )


def painted(page):
    return page.locator(".av-map canvas").first.evaluate("canvas => canvas.toDataURL()")


def go_to(page, name):
    page.get_by_test_id("stSidebarNav").get_by_role("link", name=name).click()
    page.wait_for_url(lambda url: urlsplit(url).path == ("/" if name == "Overview" else f"/{name.lower()}"))
    settle(page)


def choose(page, label, option):
    page.get_by_test_id("stSelectbox").filter(has=page.get_by_text(label, exact=True)).get_by_role("combobox").click()
    page.get_by_role("option", name=option, exact=True).click()
    settle(page)


def download(page, button):
    with page.expect_download() as started:
        button.click()
    return started.value.path()


def table_of(page, key):
    return pd.read_csv(download(page, page.locator(f".st-key-download_{key} button").first))


def expect_headline(page, scores, failed):
    """The headline figures are the library's, given its table of scores and which rows fail."""
    trusted = scores["trusted"].to_numpy()
    expect(page.locator('[data-stat="trusted"] small')).to_contain_text(f"{trusted.sum():,} of {len(trusted):,}")
    expect(page.locator('[data-stat="risk"] small')).to_contain_text(
        f"{(trusted & failed).sum():,} of {trusted.sum():,}"
    )
