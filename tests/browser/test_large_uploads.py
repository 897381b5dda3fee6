"""An upload meets the limits that a command's file does."""

import os

import pytest
from playwright.sync_api import expect

from benchmarks.driving import serving
from benchmarks.limits import FILES

pytestmark = pytest.mark.browser


def test_a_small_upload_that_decodes_to_19_gb_is_refused(page, visit, tmp_path):
    FILES["dictionary.parquet"](tmp_path / "small.parquet")
    with serving(env=os.environ | {"ALICE_VIZ_RUNS": str(tmp_path / "library")}) as address:
        visit("load", address)
        page.locator(".st-key-upload_train input[type=file]").set_input_files(tmp_path / "small.parquet")
        expect(page.get_by_test_id("stAlert")).to_contain_text(
            "small.parquet: It holds at least 19 GB when unpacked, over the limit of 16 GB."
        )
