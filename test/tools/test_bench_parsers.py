"""The benchmark reads the right figure, in the right unit, from its tools' real output."""

import json
from functools import partial
from pathlib import Path

import pytest

from benchmark import cycles, parsers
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
    (partial(parsers.named_figure, name="gbps"), "copy_crc_limit", 19.912),
    (partial(parsers.named_figure, name="longest_gap_ms"), "qp_scale_stall", 7.8257),
])
def test_the_figure_is_read_in_its_unit(parse, name, figure):
    assert parse(output(name)) == pytest.approx(figure)


def test_the_round_trip_of_ucx_is_twice_its_final_median():
    assert parsers.ucx_round_trip_us(output("ucx_tag_lat")) == pytest.approx(2 * 9.175)


def test_the_rate_of_testpmd_leaves_out_the_period_in_which_the_sender_began():
    assert parsers.testpmd_mfps(output("testpmd_rxonly"), 138) == pytest.approx(
        (3.360409 + 3.001075) / 2)


def test_a_daemons_own_memory_has_dpdks_and_the_heap_but_not_the_rings():
    assert parsers.own_resident_bytes(output("daemon_smaps")) == (21004 + 1956) * 1024


def test_cycles_are_divided_by_the_senders_packets_over_all_looks():
    look = [json.loads(line) for line in output("ronic_pipeline").splitlines()]
    parts = cycles.per_packet(look * 2)
    packets = 98656 - 26784
    assert parts["receiver rx"] == pytest.approx(237111058 / packets)
    assert parts["sender doorbell"] == pytest.approx(459174 / packets)
    total = parts.pop(cycles.TOTAL)
    assert total == pytest.approx(sum(parts.values()))


def test_cycles_without_traffic_are_an_error():
    before, stages, _ = map(json.loads, output("ronic_pipeline").splitlines())
    with pytest.raises(ToolError, match="no packet"):
        cycles.per_packet([before, stages, before])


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
    pytest.param(partial(parsers.testpmd_mfps, frame_bytes=4154), output("testpmd_rxonly"),
                 id="another frame size"),
    pytest.param(partial(parsers.testpmd_mfps, frame_bytes=138),
                 output("testpmd_rxonly").replace("3001075", "0"), id="the sender stopped"),
    pytest.param(partial(parsers.testpmd_mfps, frame_bytes=138),
                 output("testpmd_rxonly").partition("3360409")[0], id="no whole period"),
    pytest.param(partial(parsers.named_figure, name="gap_ms"), output("qp_scale_stall"),
                 id="the end of a name"),
    pytest.param(parsers.own_resident_bytes, "", id="a daemon that has ended"),
])
def test_output_without_the_figure_is_an_error_that_quotes_it(parse, text):
    with pytest.raises(ToolError) as raised:
        parse(text)
    assert text in str(raised.value)
