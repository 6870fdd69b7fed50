#include "test/config/loading.h"

namespace ronic::daemon {
namespace {

using namespace std::chrono_literals;

TEST(Settings, DefaultToTwoNicsBackToBack) {
    const Settings settings = load({});
    ASSERT_EQ(settings.nics.size(), 2);
    for (const int index : {0, 1}) {
        const nic::Config& nic = settings.nics[index].nic;
        EXPECT_EQ(nic.name, "ronic" + std::to_string(index));
        EXPECT_EQ(nic.addresses.at(0).address.to_string(), "127.77.0." + std::to_string(index + 1));
        EXPECT_EQ(nic.mac, wire::derived_mac(nic.addresses.at(0).address));
        EXPECT_EQ(nic.mtu, 4096);
        EXPECT_EQ(std::get<nic::RingPort>(settings.nics[index].port).peer,
                  settings.nics[1 - index].nic.name);
    }
    EXPECT_EQ(settings.runtime.placement, runtime::Layout::kSingle);
}

TEST(Settings, EveryFaultReachesItsFieldAndANicsOwnWins) {
    using namespace std::chrono_literals;
    const Settings settings = load_text(R"(
faults: {seed: 9, qp: 0x12, loss: 0.1, corruption: 0.2, duplication: 0.3, reordering: 1,
         reordering_lag_us: 7, delay_us: 1.5, rate_gbps: 2, drop_nth: 4, queue_packets: 64,
         link_up_ms: 10, link_down_ms: 20, link_flaps: 3, qp_error_after: 1000}
)",
                                        {.assignments = {"nics.ronic1.faults.drop_nth=[5, 6]"}});
    fault::Config wanted{
        9, 0x12, 0.1, 0.2, 0.3, 1, 7us, 1500ns, BitRate::gbps(2), {4}, 64, {10ms, 20ms, 3}, 1000};
    EXPECT_TRUE(settings.nics.at(0).nic.faults == wanted);
    wanted.drop_nth = {5, 6};
    EXPECT_TRUE(settings.nics.at(1).nic.faults == wanted);
}

TEST(Settings, ANicThatTakesNoTimeHasFewCreditsUnlessMoreAreGiven) {
    const auto credits = [](const std::string& text) {
        return load_text(text, {.virtual_clock = true}).nics.at(0).nic.scheduler.credits;
    };
    EXPECT_EQ(load({}).nics.at(0).nic.scheduler.credits, 32);
    EXPECT_EQ(credits(""), 2);
    EXPECT_EQ(credits("scheduler: {credit_packets: 32}"), 32);
    EXPECT_EQ(credits("cache: {miss_latency_ns: 500}"), 32);
    EXPECT_EQ(credits("profile: connectx6"), 192);
    EXPECT_EQ(credits("{profile: connectx6, nics: {ronic0: {profile: ideal}}}"), 2);
}

TEST(Settings, NoTwoNicsCaptureToOneFile) {
    const std::string all = "capture={file: a.pcap, snap_bytes: 96, qp: 1, buffer_mib: 2}";
    const Settings both = load_assignments({all});
    EXPECT_TRUE((both.nics.at(0).nic.capture == capture::Config{"a.pcap", 96, 1, 2}));
    EXPECT_EQ(both.nics.at(1).nic.capture.file, "a.ronic1.pcap");
    const Settings second = load_assignments({all, "nics.ronic0.capture.file="});
    EXPECT_EQ(second.nics.at(0).nic.capture.file, "");
    EXPECT_EQ(second.nics.at(1).nic.capture.file, "a.pcap");
}

TEST(Settings, EveryKeyOfANicReachesItsField) {
    const Settings settings = load_text(R"(
nics:
  left:
    address: [10.0.0.1/24, fd00::1/64, 10.9.9.9]
    mac: 02:00:00:00:00:0A
    mtu: 512
    neighbours: {10.0.0.2: 02:00:00:00:00:02}
    link_gbps: 2.5
    udp_port: 5000
    vendor_id: 0x02c9
    part_id: 4119
    port: {type: memif, role: client, socket: link.sock}
)");
    ASSERT_EQ(settings.nics.size(), 1);
    const nic::Config& nic = settings.nics[0].nic;
    ASSERT_EQ(nic.addresses.size(), 3);
    EXPECT_EQ(nic.addresses[0].prefix_length, 24);
    EXPECT_EQ(nic.addresses[1].address.to_string(), "fd00::1");
    EXPECT_EQ(nic.addresses[1].prefix_length, 64);
    EXPECT_EQ(nic.addresses[2].prefix_length, 32);
    EXPECT_EQ(nic.mac.to_string(), "02:00:00:00:00:0a");
    EXPECT_EQ(nic.mtu, 512);
    EXPECT_EQ(nic.neighbours.at(*wire::IpAddress::parse("10.0.0.2")).to_string(),
              "02:00:00:00:00:02");
    EXPECT_EQ(nic.link_rate.bits_per_second, 2'500'000'000);
    EXPECT_EQ(nic.udp_port, 5000);
    EXPECT_EQ(nic.vendor_id, 0x02c9);
    EXPECT_EQ(nic.part_id, 4119);
    EXPECT_EQ(std::get<nic::MemifPort>(settings.nics[0].port).role, nic::MemifPort::Role::kClient);
    EXPECT_EQ(std::get<nic::MemifPort>(settings.nics[0].port).socket, "link.sock");
}

TEST(Settings, GatewaysAndAVlanReachTheirFields) {
    const Settings settings =
        load_assignments({"nics.ronic0.gateway=[127.0.0.254, fe80::1]", "nics.ronic0.vlan=4094"});
    const nic::Config& nic = settings.nics.at(0).nic;
    ASSERT_EQ(nic.gateways.size(), 2);
    EXPECT_EQ(nic.gateways[0].to_string(), "127.0.0.254");
    EXPECT_EQ(nic.gateways[1].to_string(), "fe80::1");
    EXPECT_EQ(nic.vlan, 4094);
    EXPECT_EQ(settings.nics.at(1).nic.vlan, std::nullopt);
}

TEST(Settings, PriorityTablesChangeOnlyWhatTheyName) {
    const Settings settings = load_text("priority: {dscp: {26: 5}, service_level: {15: 0}}");
    const nic::PriorityTables& tables = settings.nics.at(1).nic.priorities;
    EXPECT_EQ(tables.by_dscp[26], 5);
    EXPECT_EQ(tables.by_dscp[27], 3);
    EXPECT_EQ(tables.by_service_level[15], 0);
    EXPECT_EQ(tables.by_service_level[14], 6);
}

TEST(Settings, TheEndsOfARingKnowEachOtherAndAskForTheRest) {
    const Settings settings = load_assignments({"nics.ronic1.mac=02:00:00:00:00:09"});
    const nic::Config& nic = settings.nics.at(0).nic;
    const nic::Config& peer = settings.nics.at(1).nic;
    EXPECT_EQ(nic.neighbours, (std::map<wire::IpAddress, wire::Mac>{
                                  {peer.addresses.at(0).address, peer.mac},
                                  {wire::IpAddress::link_local(peer.mac), peer.mac}}));
    EXPECT_FALSE(nic.derive_neighbours);
}

TEST(Settings, EveryKeyOfASectionReachesItsField) {
    const Settings settings = load_text(R"(
scheduler: {policy: weighted, weights: [1, 2, 3, 4, 5, 6, 7, 8], credit_packets: 7,
            quantum_bytes: 9000}
cache: {entries: 12, ways: 3, miss_latency_ns: 700}
transport: {window_packets: 64}
congestion: {controller: fixed, fixed: {rate_gbps: 0.5, window_bytes: 8192}}
memory: {direct: no}
runtime: {placement: per-stage, cpus: [3, 1], spin_us: 0.5}
)");
    const nic::Config& nic = settings.nics.at(1).nic;
    EXPECT_EQ(nic.scheduler.policy, "weighted");
    EXPECT_EQ(nic.scheduler.weights, (std::array<uint32_t, 8>{1, 2, 3, 4, 5, 6, 7, 8}));
    EXPECT_EQ(nic.scheduler.credits, 7);
    EXPECT_EQ(nic.scheduler.quantum_bytes, 9000);
    EXPECT_EQ(nic.cache.entries, 12);
    EXPECT_EQ(nic.cache.ways, 3);
    EXPECT_EQ(nic.cache.miss_latency, 700ns);
    EXPECT_EQ(nic.transport.window_packets, 64);
    EXPECT_EQ(nic.transport.congestion.controller, "fixed");
    EXPECT_EQ(nic.transport.congestion.fixed.rate.bits_per_second, 500'000'000);
    EXPECT_EQ(nic.transport.congestion.fixed.window_bytes, 8192);
    EXPECT_FALSE(nic.direct_memory);
    EXPECT_EQ(settings.runtime.placement, runtime::Layout::kPerStage);
    EXPECT_EQ(settings.runtime.cpus, (std::vector<unsigned>{3, 1}));
    EXPECT_EQ(settings.runtime.idle.spin, 500ns);
}

TEST(Settings, ANicOverridesOnlyTheKeysThatItNames) {
    const Settings settings =
        load_assignments({"cache={entries: 64, ways: 4}", "nics.ronic1.cache.ways=2"});
    EXPECT_EQ(settings.nics[0].nic.cache.ways, 4);
    EXPECT_EQ(settings.nics[1].nic.cache.ways, 2);
    EXPECT_EQ(settings.nics[1].nic.cache.entries, 64);
}

TEST(Settings, TheLastAssignmentWinsOverTheFile) {
    const Sources sources{.assignments = {"cache.ways=2", "Cache.Ways = 16"}};
    const nic::Config nic = load_text("cache: {entries: 64, ways: 4}", sources).nics[0].nic;
    EXPECT_EQ(nic.cache.ways, 16);
    EXPECT_EQ(nic.cache.entries, 64);
}

TEST(Settings, AnAssignmentChangesOneDefaultNic) {
    const Settings settings = load_assignments({"nics.ronic0.mtu=1024"});
    EXPECT_EQ(settings.nics.at(0).nic.mtu, 1024);
    EXPECT_EQ(settings.nics.at(1).nic.mtu, 4096);
}

TEST(Settings, AnInterfaceMakesOneNicThatAssignmentsCanChange) {
    const Settings settings = load({.interface = "null", .assignments = {"nics.ronic0.mtu=256"}});
    ASSERT_EQ(settings.nics.size(), 1);
    EXPECT_EQ(std::get<nic::KernelPort>(settings.nics[0].port).interface, "null");
    EXPECT_TRUE(settings.nics[0].nic.addresses.empty());
    EXPECT_TRUE(settings.nics[0].mtu_given);
    EXPECT_FALSE(settings.nics[0].mac_given);
}

TEST(Settings, EachNicDrawsItsOwnSeed) {
    const Settings settings = load_assignments({"seed=7"});
    EXPECT_NE(settings.nics[0].nic.seed, settings.nics[1].nic.seed);
    EXPECT_EQ(settings.nics[0].nic.seed, load_assignments({"seed=7"}).nics[0].nic.seed);
    EXPECT_NE(settings.nics[0].nic.seed, load_assignments({"seed=8"}).nics[0].nic.seed);
}

TEST(Settings, APciAddressIsWrittenInFull) {
    const Settings settings =
        load_text("nics: {a: {address: 10.0.0.1, port: {type: pci, device: 3B:00.1}}}");
    EXPECT_EQ(std::get<nic::PciPort>(settings.nics[0].port).device, "0000:3b:00.1");
}

TEST(Settings, AVirtualDeviceIsItsNameAndItsArguments) {
    const Settings settings =
        load_text("nics: {a: {address: 10.0.0.1, port: {type: vdev, device: 'net_tap0,a=1,b=2'}}}");
    EXPECT_EQ(std::get<nic::VdevPort>(settings.nics[0].port).name, "net_tap0");
    EXPECT_EQ(std::get<nic::VdevPort>(settings.nics[0].port).arguments, "a=1,b=2");
}

TEST(Settings, AliasesAndMergeKeysAreExpanded) {
    const Settings settings = load_text(R"(
nics:
  a: &first {address: 10.0.0.1/24, mtu: 512, port: {type: ring, peer: b}}
  b: {address: 10.0.0.2/24, <<: *first, port: {type: ring, peer: A}}
)");
    EXPECT_EQ(settings.nics[1].nic.mtu, 512);
    EXPECT_EQ(settings.nics[1].nic.addresses[0].address.to_string(), "10.0.0.2");
    EXPECT_EQ(std::get<nic::RingPort>(settings.nics[1].port).peer, "a");
}

}  // namespace
}  // namespace ronic::daemon
