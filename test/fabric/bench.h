// A network in virtual time, whose hosts send frames by hand and keep what they get.
#pragma once

#include <gtest/gtest.h>

#include "fabric/network.h"
#include "sim/executor.h"
#include "sim/heap_pool.h"
#include "wire/frame.h"
#include "wire/frame_writer.h"
#include "wire/icrc.h"

namespace ronic::fabric {

using namespace std::chrono_literals;

// Each takes 100 ns at 100 Gb/s.
inline constexpr uint32_t kFrameOnWire = 1250;

struct Load {
    NodeId to = 0;
    size_t frames = 1;
    uint8_t priority = 0;
    uint8_t ecn = wire::kEct1;
    uint16_t source_port = 50'000;
};

struct Received {
    Instant at{};
    std::vector<std::byte> bytes;

    wire::Frame frame() const {
        wire::Frame parsed;
        EXPECT_EQ(parsed.parse(bytes), wire::ParseResult::kOk);
        return parsed;
    }
};

inline wire::IpAddress address_of(NodeId host) {
    return wire::IpAddress::v4(0xc0000201 + host);
}

// It sends at the line rate, in order, and obeys pauses unless told not to.
class Station final : public dataplane::Stage {
public:
    Station(NodeId host, LinkEnd& end, dataplane::PacketPool& pool)
        : host_(host), end_(end), pool_(pool), pauses_(end.cable().rate) {
        end.set_receiver(*this);
    }

    void send(const Load& load) {
        const wire::Route route(
            {.source_mac = wire::derived_mac(address_of(host_)),
             .destination_mac = wire::derived_mac(address_of(load.to)),
             .source = address_of(host_),
             .destination = address_of(load.to),
             .traffic_class = uint8_t(wire::class_selector(load.priority) | load.ecn),
             .source_port = load.source_port});
        for (size_t index = 0; index < load.frames; ++index) {
            std::vector<std::byte> bytes(kFrameOnWire);
            const wire::FrameWriter writer(bytes.data(), route, {.psn = psn_++}, 1168);
            wire::seal(writer.frame());
            bytes.resize(writer.frame().size());
            send_raw(bytes, load.priority);
        }
    }

    void send_raw(const std::vector<std::byte>& bytes, uint8_t priority = 0) {
        waiting_.emplace_back(bytes, priority);
        wake();
    }

    void pause(uint8_t priority, uint16_t quanta) {
        wire::Pause pause{priority_bit(priority)};
        pause.quanta[priority] = quanta;
        std::vector<std::byte> bytes(wire::kPauseFrameSize);
        pause.write(bytes.data(), {});
        send_raw(bytes, 7);
    }

    bool poll(Instant now) override {
        pauses_.expire(now);
        dataplane::Packet packet;
        if (end_.receive({&packet, 1}, now) != 0) {
            if (const auto pause = wire::Pause::parse(packet.bytes())) {
                pauses_.obey(*pause, now);
            } else {
                received.push_back({now, {packet.data, packet.data + packet.size}});
            }
            pool_.release({&packet, 1});
            return true;
        }
        if (!may_send() || end_.free_at() > now || !pool_.take({&packet, 1})) {
            return false;
        }
        packet.size = std::ranges::copy(waiting_.front().first, packet.data).out - packet.data;
        waiting_.pop_front();
        end_.carry(packet, now);
        return true;
    }

    Instant next_deadline() const override {
        return std::min(
            {end_.next_deadline(), pauses_.next_deadline(), may_send() ? end_.free_at() : kNever});
    }

    size_t count_ecn(uint8_t codepoint) const {
        return std::ranges::count_if(received, [&](const Received& each) {
            return (each.frame().traffic_class() & wire::kEcnMask) == codepoint;
        });
    }

    bool obeys = true;
    std::vector<Received> received;

private:
    bool may_send() const {
        return !waiting_.empty() &&
               !(obeys && (pauses_.paused() & priority_bit(waiting_.front().second)) != 0);
    }

    NodeId host_;
    LinkEnd& end_;
    dataplane::PacketPool& pool_;
    wire::PauseTimers pauses_;
    std::deque<std::pair<std::vector<std::byte>, uint8_t>> waiting_;
    uint32_t psn_ = 0;
};

struct Bench {
    struct CheckedPool : sim::HeapPool {
        ~CheckedPool() override { EXPECT_EQ(out(), 0U) << "packet buffers have leaked"; }
    };

    static Config config_of(const Topology& topology, const SwitchConfig& switches) {
        Config config{.topology = topology, .switches = switches, .longest_frame = kFrameOnWire};
        for (NodeId host = 0; host < topology.hosts; ++host) {
            config.macs.push_back(wire::derived_mac(address_of(host)));
        }
        for (size_t dscp = 0; dscp < config.by_dscp.size(); ++dscp) {
            config.by_dscp[dscp] = dscp / 8;
        }
        return config;
    }

    explicit Bench(const Topology& topology, const SwitchConfig& switches = {})
        : network(config_of(topology, switches), pool) {
        for (dataplane::Stage* stage : network.stages()) {
            executor.add(*stage);
        }
        for (NodeId host = 0; host < topology.hosts; ++host) {
            executor.add(hosts.emplace_back(host, *network.place(host, 0).end, pool));
        }
    }

    void run(Nanos duration = 100ms) { executor.run_for(duration); }

    uint64_t total(uint64_t PortCounters::* counter) const {
        uint64_t sum = 0;
        for (const Network::Place& place : network.places()) {
            sum += place.port != nullptr ? place.port->counters().*counter : 0;
        }
        return sum;
    }

    CheckedPool pool;
    sim::Executor executor;
    Network network;
    std::deque<Station> hosts;
};

}  // namespace ronic::fabric
