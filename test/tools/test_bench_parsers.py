"""The benchmark reads the right figure, in the right unit, from its tools' real output."""

from pathlib import Path

import pytest

from benchmark import parsers
from benchmark.processes import ToolError


def output(name):
    return (Path(__file__).parent / "output" / f"{name}.txt").read_text()


@pytest.mark.parametrize("parse, name, figure", [
    (parsers.perftest_gbps, "ib_write_bw", 0.41),
    (parsers.perftest_gbps, "ib_send_bw_64", 0.014308),
    (parsers.perftest_mops, "ib_send_bw_64", 0.027946),
    (parsers.perftest_median_us, "ib_read_lat", 54.67),
    (parsers.perftest_median_us, "ib_send_lat", 36.94),
    (parsers.qperf_gbps, "qperf_tcp_bw", 20.207632),
    (parsers.qperf_mops, "qperf_tcp_bw", 0.038543),
])
def test_the_figure_is_read_in_its_unit(parse, name, figure):
    assert parse(output(name)) == pytest.approx(figure)


def test_the_round_trip_of_ucx_is_twice_its_final_median():
    assert parsers.ucx_round_trip_us(output("ucx_tag_lat")) == pytest.approx(2 * 9.175)


@pytest.mark.parametrize("parse, text", [
    pytest.param(parsers.perftest_gbps, output("ib_write_bw_no_device"), id="no device"),
    pytest.param(parsers.perftest_gbps, output("ib_write_bw_megabytes"), id="another unit"),
    pytest.param(parsers.perftest_median_us, output("ib_write_bw"), id="another test"),
    pytest.param(parsers.perftest_gbps, output("ib_write_bw").partition("0.41")[0], id="cut short"),
    pytest.param(parsers.perftest_gbps, output("ib_write_bw").replace("0.41", "0.00"), id="zero"),
    pytest.param(parsers.perftest_gbps, output("ib_write_bw").replace("0.41", "-nan"), id="NaN"),
    pytest.param(parsers.qperf_gbps, output("qperf_tcp_bw").replace("bytes/", "GB/"), id="scaled"),
    pytest.param(
        parsers.ucx_round_trip_us, output("ucx_tag_lat").partition("Final")[0], id="unfinished"),
])
def test_output_without_the_figure_is_an_error_that_quotes_it(parse, text):
    with pytest.raises(ToolError) as raised:
        parse(text)
    assert text in str(raised.value)
