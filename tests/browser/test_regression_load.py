"""The Load page's choice of task, in Chromium."""

import os
import re

import pytest
from playwright.sync_api import expect

from benchmarks.driving import serving, settle
from tests.browser.test_loading import upload
from tests.regression import made_up_log

pytestmark = pytest.mark.browser


def test_a_bare_amount_asks_for_its_task_and_a_log_is_recognised(page, tmp_path):
    log = made_up_log(300)
    log.drop(columns="prediction").rename(columns={"price": "target"}).to_csv(tmp_path / "table.csv", index=False)
    log.assign(price=log["price"].map("${:.2f}".format), slip=log["prediction"] - log["price"]).to_csv(
        tmp_path / "log.csv", index=False
    )
    main, command = page.locator(".stMain"), page.get_by_test_id("stCode")
    with serving(env=os.environ | {"ALICE_VIZ_RUNS": str(tmp_path / "library")}) as address:
        page.goto(f"{address}/load")
        settle(page)
        upload(page, "train", tmp_path / "table.csv")
        expect(main).to_contain_text("Choose Regression if they are amounts")
        expect(command).to_have_count(0)
        page.get_by_text("Regression", exact=True).click()
        expect(command).to_contain_text("--task regression --target target --model fit:forest")

        upload(page, "train", tmp_path / "log.csv")
        expect(command).to_contain_text("--validation log.csv --task regression --target price")
        expect(main).to_contain_text("mean absolute error $")
        expect(main).to_contain_text("given away by 'slip'")
        settle(page)
        assert not re.search(r"\bclass(es)?\b|confidence|probabilit|decision|opinion", main.inner_text(), re.IGNORECASE)
