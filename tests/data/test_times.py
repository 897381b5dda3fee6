"""Dates as people write them."""

import numpy as np
import pandas as pd
import pytest

from alice_viz.data.times import as_times, time_readings
from alice_viz.exceptions import InputError

DAYS = pd.date_range("2023-11-20 13:45", periods=60, freq="7D")


def read(cells):
    return as_times(np.array(cells), "when")


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%SZ", "%Y/%m/%d %H:%M", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p"),
        *("%d.%m.%Y %H:%M", "%d.%m.%y %H:%M", "%d/%m/%y %H:%M", "%y-%m-%d %H:%M", "%d-%b-%y %H:%M", "%B %d, %Y %H:%M"),
    ],
)
def test_dates_with_a_time(form):
    np.testing.assert_array_equal(read(DAYS.strftime(form)), DAYS)


@pytest.mark.parametrize("form", ["%Y-%m", "%m/%Y", "%m.%Y", "%b %Y", "%B %Y", "%b-%y"])
def test_months(form):
    np.testing.assert_array_equal(read(DAYS.strftime(form)), DAYS.to_period("M").start_time)


def test_weeks_quarters_and_zones():
    np.testing.assert_array_equal(read(DAYS.strftime("%G-W%V")), DAYS.normalize())
    np.testing.assert_array_equal(read(["2024Q3", "Q1 2025"]), pd.to_datetime(["2024-07-01", "2025-01-01"]))
    assert len(set(read(["2024-03-01T12:00+02:00", "2024-03-01 10:00Z"]))) == 1


@pytest.mark.parametrize("cells", [["01/02/2024", "03/04/2024"], ["13/01/2024", "01/14/2024"]])
def test_an_unclear_order_is_refused(cells):
    with pytest.raises(InputError, match="whether the day or the month comes first"):
        read(cells)


@pytest.mark.parametrize("cells", [["1.2.10", "1.3.11"], ["10-20", "20-30"], ["May", "June"], ["555-1234", "12-3456"]])
def test_versions_ranges_and_names_are_no_dates(cells):
    assert time_readings(np.array(cells, dtype=object)) == {}
