#include "drivers/ethdev/pci_port.h"

#include <fmt/core.h>

#include "drivers/ethdev/nap.h"
#include "drivers/ethdev/queue_set.h"

namespace ronic::ethdev {
namespace {

struct QueueCounters : CounterGroup {
    Counter received{*this, "rx_packets"};
    Counter sent{*this, "tx_packets"};
};

class PciQueue : public dataplane::Port {
public:
    PciQueue(uint16_t index, std::shared_ptr<const PciDevice> pci)
        : pci_(std::move(pci)), index_(index) {
        if (const std::optional<DeviceClock::Reading> reading = pci_->read_clock()) {
            clock_.emplace(*reading);
        }
    }

    // Vector drivers deliver nothing to a burst of fewer than four or eight, so the device is
    // always asked for a whole one.
    size_t receive(std::span<dataplane::Packet> packets, Instant now) final {
        report_link(link_up());
        if (waiting_.empty()) {
            waiting_ = std::span(burst_).first(pci_->device().receive(burst_, index_));
        }
        const size_t count = std::min(packets.size(), waiting_.size());
        std::ranges::copy(waiting_.first(count), packets.begin());
        waiting_ = waiting_.subspan(count);
        nap_.on_receive(count, now);
        counters_.received.add(count);
        return count;
    }

    // A device would keep frames while its link is down, and send them long after.
    size_t send(std::span<const dataplane::Packet> packets, Instant now) final {
        if (!link_up()) [[unlikely]] {
            return 0;
        }
        nap_.on_send(now);
        wake_receiver();
        const size_t sent = pci_->device().send(packets, index_);
        counters_.sent.add(sent);
        return sent;
    }

    // Reading the device's clock is a trip over the bus, so it is done once a round.
    Instant arrival_of(const dataplane::Packet& packet, Instant now) final {
        const std::optional<uint64_t> stamp = pci_->stamp_of(packet);
        if (!stamp || !clock_) {
            return now;
        }
        if (clock_->updated_at() < now) {
            const std::optional<DeviceClock::Reading> reading = pci_->read_clock();
            if (!reading) {
                return now;
            }
            clock_->update(*reading);
        }
        return clock_->time_of(*stamp);
    }

    // The device counts its losses for all queues together.
    void add_counters_to(CounterValues& values) const override {
        CounterValues own;
        counters_.add_to(own);
        for (const auto& [name, value] : own) {
            values[fmt::format("queue{}_{}", index_, name)] = value;
        }
        if (index_ == 0) {
            pci_->monitor().counters().add_to(values);
        }
    }

    bool link_up() const final { return pci_->monitor().link_up(); }
    Instant next_deadline() const final { return nap_.end(); }

private:
    std::shared_ptr<const PciDevice> pci_;
    uint16_t index_;
    std::optional<DeviceClock> clock_;
    Nap nap_;
    QueueCounters counters_;
    std::array<dataplane::Packet, dataplane::kBurst> burst_;
    std::span<dataplane::Packet> waiting_;
};

}  // namespace

std::unique_ptr<dataplane::Port> make_pci_port(const std::shared_ptr<const PciDevice>& device) {
    return std::make_unique<QueueSet<PciQueue>>(device->queues(), device);
}

}  // namespace ronic::ethdev
