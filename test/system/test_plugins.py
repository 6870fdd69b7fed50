"""Controllers, policies and patterns that are built against an installation, and loaded by name."""

import contextlib
import csv
import re
import shutil
import signal
from pathlib import Path
from typing import Iterator

import pytest

from harness import CHECKOUT, Argument, Result, Sandbox
from installed import installed_prefix
from links import over_ring, pingpong
from simulations import Simulated

pytestmark = pytest.mark.xdist_group("plugins")
prefix = pytest.fixture(scope="module")(installed_prefix)

# Built-in parts under other names, which must then give the same results.
TWINS = {
    "drain2": ("cc/drain.cc", "ronic::cc::drain_kind()"),
    "flowlet2": ("fabric/flowlet.cc",
                 'ronic::fabric::RouterKind{"flowlet2", ronic::fabric::make_flowlet}'),
    "conga2": ("fabric/conga.cc", "ronic::fabric::conga_kind()"),
    "static2": ("fabric/static_limit.cc",
                'ronic::fabric::AdmissionKind{"static2", ronic::fabric::make_static_limit}'),
}

# The example controller with a mistake each: the text that is replaced, and by what.
BROKEN = {
    "stuck": ("marked_ = marked_ ||", "deadline_ = {};\n        marked_ = marked_ ||"),
    "forgetful": ('{"min_rate_mbps"', '{"least_mbps"'),
    "endless": ("echo_.on_data(arrival);",
                'std::fputs("looping\\n", stderr); for (volatile bool on = true; on;) {}'),
}

# The example pattern likewise, and what is then said of it.
BROKEN_PATTERNS = {
    "idle": ("const HostId hot =", "if (now != kNever) { return; }\n const HostId hot =",
             "neither posted nor moved its deadline on"),
    "astray": (".receiver = receiver", ".receiver = receiver + 8", "opens a flow from host 0 to"),
    "greedy": ("group_.sizes.draw(random_)", "1001", "larger than its `size` allows"),
}

HOTSPOT = """\
topology: {type: star, hosts: 4, link_gbps: 1}
workload:
  hot: {pattern: hotspot, size: 100-1000, period_us: 200, count: 50}
"""

INCAST = """\
duration: 1ms
warmup: 300us
topology: {type: leaf_spine, leaves: 2, spines: 2, hosts_per_leaf: 4, link_gbps: 25}
switch: {ecn: {kmin_kb: 10, kmax_kb: 40}, flowlet_gap_us: 5}
workload:
  writes: {pattern: stream, senders: 1-7, receivers: 0, size: 100000, depth: 2}
"""

MIXED = """\
duration: 1ms
topology: {type: pair, link_gbps: 100}
workload:
  long: {pattern: stream, senders: 0, receivers: 1, size: 100000, qps: 128, depth: 1}
  short: {pattern: stream, senders: 0, receivers: 1, size: 2000, depth: 1}
"""


@pytest.fixture(scope="module")
def plugins(installation: Path, prefix: Path) -> Iterator[Path]:
    """A folder with the examples and the twins, built by the examples' Makefile."""
    with contextlib.closing(Sandbox(installation)) as workshop:
        for source in filter(Path.is_file, (prefix / "share/ronic/examples").iterdir()):
            shutil.copy(source, workshop.folder)
        for name, (path, part) in TWINS.items():
            source = (CHECKOUT / "lib" / path).read_text()
            source = source.replace(f'"{name.removesuffix("2")}"', f'"{name}"')
            workshop.write(f"{name}.cc",
                           f'{source}#include "plugin/plugin.h"\nRONIC_PLUGIN({part})\n')
        for name, (right, wrong) in BROKEN.items():
            source = (CHECKOUT / "examples/aimd.cc").read_text().replace('"aimd"', f'"{name}"')
            workshop.write(f"{name}.cc", "#include <cstdio>\n" + source.replace(right, wrong))
        for name, (right, wrong, _) in BROKEN_PATTERNS.items():
            source = (CHECKOUT / "examples/hotspot.cc").read_text()
            workshop.write(f"{name}.cc",
                           source.replace('"hotspot"', f'"{name}"').replace(right, wrong))
        source = (CHECKOUT / "examples/credit.cc").read_text().replace('"credit"', '"unlisted"')
        workshop.write("unlisted.cc", source.replace('whole("free_packets"', 'whole("free"'))
        workshop.run("make", "CXXFLAGS=-Wall -Werror", timeout=300,
                     env={"PKG_CONFIG_PATH": str(prefix / "share/pkgconfig")}).check()
        yield workshop.folder


class User:
    """Runs the installed command with a plugin path."""

    def __init__(self, sandbox: Sandbox, prefix: Path, path: Argument) -> None:
        self.sandbox = sandbox
        self.command = prefix / "bin/ronic"
        self.env = {"RONIC_PLUGIN_PATH": str(path), "XDG_RUNTIME_DIR": str(sandbox.folder)}

    def ronic(self, *words: Argument) -> Result:
        return self.sandbox.run(self.command, *words, env=self.env)

    def simulate(self, scenario: str, *settings: str, command: str = "sim") -> Simulated:
        out = self.sandbox.new_path("results")
        result = self.ronic(command, self.sandbox.write("scenario.yaml", scenario), "--out", out,
                            *(f"--set={setting}" for setting in settings))
        return Simulated(result.check(), out)

    def refusal(self, *settings: str) -> str:
        result = self.ronic("run", *(f"--set={setting}" for setting in settings), "--", "true")
        assert result.status == 1, str(result)
        return result.stderr


@pytest.fixture
def user(sandbox: Sandbox, prefix: Path, plugins: Path) -> User:
    """Its own folder comes first on its path."""
    return User(sandbox, prefix, f"missing::.:{plugins}")


def test_the_example_controller_shortens_the_queue_as_its_key_says(user: User) -> None:
    cutting = user.simulate(INCAST, "congestion.controller=aimd")
    deaf = user.simulate(INCAST, "congestion={controller: AIMD, aimd: {cut: 0}}")
    assert cutting.value("queue_p99_kb") < 0.5 * deaf.value("queue_p99_kb")
    assert cutting.value("gbps") > 0.8 * deaf.value("gbps")


def test_the_example_policy_favours_the_messages_that_its_key_calls_short(user: User) -> None:
    favoured = user.simulate(MIXED, "scheduler.policy=short_first")
    too_long = user.simulate(MIXED, "scheduler.policy=short_first",
                             "scheduler.short_first.short_bytes=1000")
    assert favoured.value("p50_us", "short") < 0.5 * too_long.value("p50_us", "short")


def test_the_example_marker_holds_the_queue_where_its_key_says(user: User) -> None:
    low, high = (user.simulate(INCAST, "congestion.controller=dctcp", "switch.marking=threshold",
                               f"switch.threshold.queue_kb={kilobytes}") for kilobytes in (5, 5000))
    assert low.value("ce_share") > 0 and high.value("ce_share") == 0
    assert low.value("queue_p99_kb") < 0.5 * high.value("queue_p99_kb")


def test_the_example_delivery_keeps_an_incasts_queue_short(user: User) -> None:
    plain = user.simulate(INCAST)
    credited = user.simulate(INCAST, "transport.delivery=credit")
    unheeded = user.simulate(INCAST, "transport={delivery: credit, credit: {free_packets: 512}}")
    assert credited.value("queue_p99_kb") < 0.2 * plain.value("queue_p99_kb")
    assert credited.value("gbps") > 0.9 * plain.value("gbps")
    assert credited.value("jain") > 0.95
    # The windows set both queues, but go-back-N's ACKs open them several packets at a time.
    assert unheeded.value("queue_p99_kb") == pytest.approx(plain.value("queue_p99_kb"), rel=0.01)


def test_the_example_delivery_carries_a_stock_program_through_loss(user: User) -> None:
    daemon = user.sandbox.daemon("--set", "transport.delivery=credit", "--set", "faults.loss=0.02",
                                 env=user.env)
    link = over_ring(daemon)
    link.run(pingpong("-n", 20, "-s", 65536, "-c"))
    assert daemon.total("fault_lost") > 0
    assert daemon.total("drop_wrong_service") == 0


def test_the_example_delivery_gets_through_to_a_peer_that_grants_nothing(user: User) -> None:
    daemon = user.sandbox.daemon("--set", "nics.ronic1.transport.delivery=credit", env=user.env)
    over_ring(daemon).run(pingpong("-n", 5, "-s", 65536, "-c"))
    assert daemon.stats()["ronic0"]["drop_wrong_service"] > 0


def test_a_delivery_that_reads_an_unlisted_parameter_is_named(user: User) -> None:
    result = user.ronic("sim", user.sandbox.write("incast.yaml", INCAST), "--out", "out",
                        "--set=transport.delivery=unlisted")
    assert result.status == 1 and "the delivery unlisted cannot be made" in result.stderr, result
    assert "free_packets" in result.stderr


def flows_of(run: Simulated) -> list[tuple[str, ...]]:
    [file] = run.folder.glob("runs/*/flows.csv")
    with file.open() as rows:
        return sorted((row["source"], row["destination"], row["bytes"], row["start_us"])
                      for row in csv.DictReader(rows))


def test_the_example_pattern_aims_at_one_host_as_its_key_says(user: User) -> None:
    def flows_to_h0(share: float) -> int:
        flows = flows_of(user.simulate(HOTSPOT, f"workload.hot.hot_share={share}"))
        assert len(flows) == 4 * 50
        return sum(flow[1] == "h0" for flow in flows)

    assert flows_to_h0(1) == 3 * 50
    assert 30 < flows_to_h0(0) < 70


def test_the_example_pattern_sends_the_same_flows_on_either_clock(user: User) -> None:
    measured = user.simulate(HOTSPOT, command="experiment")
    assert flows_of(measured) == flows_of(user.simulate(HOTSPOT))
    assert measured.value("unfinished") == 0


@pytest.mark.parametrize("setting, words", [
    ("hot_share=2", "workload.hot.hot_share: expected a number from 0 to 1"),
    ("hot_shar=1", "did you mean hot_share?"),
    ("period_us=0", "a count above 1 needs period_us"),
    ("pattern=aimd", "aimd.so is a congestion controller; expected one of list"),
    *((f"pattern={name}", said) for name, (_, _, said) in BROKEN_PATTERNS.items()),
])
def test_a_mistake_in_a_pattern_or_its_keys_is_named(user: User, setting: str, words: str) -> None:
    result = user.ronic("sim", user.sandbox.write("hot.yaml", HOTSPOT), "--out", "out",
                        f"--set=workload.hot.{setting}")
    assert result.status == 1 and words in result.stderr, result


@pytest.mark.parametrize("key, name, other", [
    ("congestion.controller", "drain", "none"), ("switch.routing", "flowlet", "ecmp"),
    ("switch.routing", "conga", "ecmp"), ("switch.admission", "static", "dynamic"),
])
def test_a_built_in_part_gives_the_same_results_as_a_plugin(user: User, key: str, name: str,
                                                            other: str) -> None:
    twin = user.simulate(INCAST, f"{key}={name}2").rows()
    assert twin == user.simulate(INCAST, f"{key}={name}").rows()
    assert twin != user.simulate(INCAST, f"{key}={other}").rows()


def test_a_daemon_loads_plugins_at_its_start_and_while_it_runs(user: User) -> None:
    daemon = user.sandbox.daemon("--set", "scheduler.policy=short_first", env=user.env)
    daemon.ask("set congestion {controller: aimd, aimd: {cut: 0.5}}")
    link = over_ring(daemon)
    link.run(pingpong("-n", 50))
    link.assert_carried(100)
    shown = daemon.cli("-c", "show config ronic0").check().stdout
    assert re.search(r"aimd\.cut +0\.5\n", shown) and re.search(r"policy +short_first\n", shown)


def test_a_private_daemon_loads_from_the_installed_folder(sandbox: Sandbox, prefix: Path,
                                                          plugins: Path) -> None:
    folder = sandbox.run("pkg-config", "--variable=plugindir", "ronic",
                         env={"PKG_CONFIG_PATH": str(prefix / "share/pkgconfig")}).stdout.strip()
    user = User(sandbox, prefix, "")
    assert "expected one of" in user.refusal("congestion.controller=aimd")
    placed = Path(shutil.copy(plugins / "aimd.so", folder))
    try:
        shown = user.ronic("run", "--set", "congestion.controller=aimd", "--",
                           user.command, "cli", "-c", "show config ronic0.congestion").check()
        assert re.search(r"aimd\.step_mbps +500", shown.stdout)
        sandbox.write("aimd.so", "The path comes first.")
        assert "not a plugin" in User(sandbox, prefix, ".").refusal("congestion.controller=aimd")
    finally:
        placed.unlink()


def test_a_controllers_tag_does_not_depend_on_what_else_is_loaded(user: User) -> None:
    def frames(*others: str) -> bytes:
        run = user.simulate(INCAST, "duration=10us", "warmup=0us", "workload.writes.size=4096",
                            "simulation.capture=[h0]", *others,
                            "congestion.by_priority={0: drain2}")
        [capture] = run.folder.rglob("*.pcap")
        return capture.read_bytes()

    assert frames() == frames("congestion.controller=aimd")


def test_a_plugins_keys_are_checked_even_where_it_is_not_chosen(user: User) -> None:
    user.ronic("run", "--set", "congestion.aimd.cut=0.5", "--", "true").check()
    assert "congestion.aimd.cut: expected a number from 0 to 1" in user.refusal(
        "congestion.aimd.cut=2")
    assert "did you mean short_bytes?" in user.refusal("scheduler.short_first.short_byte=1")
    assert "did you mean queue_kb?" in user.refusal("topology={type: star, hosts: 2}",
                                                    "switch.threshold.queue=1")
    assert "scheduler.aimd: unknown key" in user.refusal("scheduler.aimd.cut=0.5")


@pytest.mark.parametrize("name", ["aimdd", "aimd.so", "./aimd", "{plugins}/aimd", "below/aimd"])
def test_an_unknown_name_or_a_path_is_answered_with_the_known_names(user: User, plugins: Path,
                                                                    name: str) -> None:
    (user.sandbox.folder / "below").symlink_to(plugins)
    said = user.refusal("congestion.controller=" + name.format(plugins=plugins))
    assert "expected one of none, fixed, dcqcn" in said and f" or {plugins} or " in said


def test_a_plugin_of_another_kind_is_called_what_it_is(user: User) -> None:
    said = user.refusal("scheduler.policy=aimd")
    assert "aimd.so is a congestion controller; expected one of strict" in said


@pytest.mark.parametrize("pattern, other", [(rb"(?<=for ronic )\d", b"9"),
                                            (rb"(?<=\(headers )\w", b"x")])
def test_a_plugin_for_another_version_is_refused(user: User, plugins: Path, pattern: bytes,
                                                 other: bytes) -> None:
    stale = user.sandbox.folder / "aimd.so"
    stale.write_bytes(re.sub(pattern, other, (plugins / "aimd.so").read_bytes()))
    assert re.search(f"controller: cannot load {stale}: it was built for ronic .*, and this is "
                     ".*; build it again", user.refusal("congestion.controller=aimd"))


def test_a_daemon_takes_a_plugin_once_its_file_is_mended(user: User, plugins: Path) -> None:
    daemon = user.sandbox.daemon(env=user.env)
    broken = user.sandbox.write("aimd.so", "")
    assert "not a plugin" in daemon.cli("-c", "set congestion.controller aimd").stderr
    shutil.copy(plugins / "aimd.so", broken)
    daemon.ask("set congestion.controller aimd")


@pytest.mark.parametrize("name, words", [("stuck", "left its deadline in the past"),
                                         ("forgetful", "cannot be made: it reads min_rate_mbps")])
def test_a_broken_controller_ends_a_simulation_with_its_name(user: User, name: str,
                                                             words: str) -> None:
    result = user.ronic("sim", user.sandbox.write("incast.yaml", INCAST), "--out", "out",
                        f"--set=congestion.controller={name}")
    assert result.status == 1 and f"the controller {name} {words}" in result.stderr, result


def test_a_broken_controller_fails_its_qps_and_not_the_daemon(user: User) -> None:
    daemon = user.sandbox.daemon("--set", "congestion.controller=stuck", env=user.env)
    assert "forgetful cannot be made" in daemon.cli(
        "-c", "set congestion.controller forgetful").stderr
    link = over_ring(daemon)
    link.start(pingpong("-n", 50))
    daemon.process.wait_for(lambda: "the controller stuck left" in daemon.process.stderr,
                            "the log line")
    daemon.ask("set congestion.controller aimd")


def test_a_controller_that_never_returns_does_not_outlast_sigterm(user: User) -> None:
    process = user.sandbox.start(user.command, "sim", user.sandbox.write("incast.yaml", INCAST),
                                 "--out", "out", "--set=congestion.controller=endless",
                                 env=user.env)
    process.wait_for(lambda: "looping" in process.stderr, "the endless loop")
    process.send_signal(signal.SIGTERM)
    result = process.wait()
    assert result.status == 128 + signal.SIGTERM and "abandoned" in result.stderr, result


def test_results_are_not_resumed_across_a_change_of_plugin(user: User, plugins: Path) -> None:
    words = ("sim", user.sandbox.write("incast.yaml", INCAST), "--out", "out",
             "--set=congestion.controller=aimd")
    user.ronic(*words).check()
    moved = Path(shutil.copy(plugins / "aimd.so", user.sandbox.folder))
    assert "finished already" in user.ronic(*words).check().stderr
    moved.write_bytes(moved.read_bytes().replace(b"step_mbps", b"step_Mbps"))
    result = user.ronic(*words)
    assert result.status == 1 and "plugins or build of ronic differ" in result.stderr, result


def test_a_plugin_must_have_its_files_name(user: User, plugins: Path) -> None:
    shutil.copy(plugins / "drain2.so", user.sandbox.folder / "other.so")
    assert "it calls itself 'drain2'" in user.refusal("congestion.controller=other")
