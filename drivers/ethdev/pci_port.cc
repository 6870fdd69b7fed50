#include "drivers/ethdev/pci_port.h"

#include <fmt/format.h>
#include <rte_ethdev.h>

#include <stdexcept>

#include "drivers/ethdev/device.h"
#include "drivers/ethdev/link_mtu.h"
#include "drivers/ethdev/nap.h"
#include "drivers/ethdev/queue_set.h"

namespace ronic::ethdev {
namespace {

uint16_t find_port(const std::string& address) {
    uint16_t id = 0;
    if (rte_eth_dev_get_port_by_name(address.c_str(), &id) != 0) {
        throw std::runtime_error(fmt::format(
            "DPDK has no port at {0}; see `dpdk-devbind.py --status`, and unless its driver is "
            "mlx4 or mlx5, bind it with `dpdk-devbind.py --bind vfio-pci {0}`",
            address));
    }
    return id;
}

void accept_frames_for(uint16_t id, const wire::Mac& mac) {
    rte_ether_addr address{};
    std::ranges::copy(mac.bytes, address.addr_bytes);
    if (rte_eth_dev_default_mac_addr_set(id, &address) != 0) {
        succeeded(rte_eth_promiscuous_enable(id), "giving the port the NIC's MAC");
    }
}

void accept_multicast(uint16_t id) {
    if (rte_eth_allmulticast_enable(id) != 0) {
        succeeded(rte_eth_promiscuous_enable(id), "letting multicast into the port");
    }
}

// Without RSS a device may put frames in any of its queues, or all in the first.
DeviceSetup setup_for(uint16_t id, const nic::Config& nic) {
    rte_eth_dev_info device{};
    succeeded(rte_eth_dev_info_get(id, &device), "asking about the port");
    const auto queues = std::min<uint32_t>({nic.shards, device.max_rx_queues, device.max_tx_queues});
    return {.queues = static_cast<uint16_t>(queues),
            .mtu = std::max<uint32_t>(nic.mtu + kRoceOverhead, RTE_ETHER_MTU),
            .rss_fields = queues > 1 ? device.flow_type_rss_offloads & RTE_ETH_RSS_UDP : 0};
}

class PciQueue : public dataplane::Port {
public:
    PciQueue(uint16_t index, std::shared_ptr<const Device> device)
        : device_(std::move(device)), index_(index) {}

    // Vector drivers deliver nothing to a burst of fewer than four or eight, so the device is
    // always asked for a whole one.
    size_t receive(std::span<dataplane::Packet> packets, Instant now) override {
        if (waiting_.empty()) {
            waiting_ = std::span(burst_).first(device_->receive(burst_, index_));
        }
        const size_t count = std::min(packets.size(), waiting_.size());
        std::ranges::copy(waiting_.first(count), packets.begin());
        waiting_ = waiting_.subspan(count);
        nap_.on_receive(count, now);
        return count;
    }

    size_t send(std::span<const dataplane::Packet> packets, Instant now) override {
        nap_.on_send(now);
        wake_receiver();
        return device_->send(packets, index_);
    }

    bool link_up() const override { return device_->link_up(); }
    Instant next_deadline() const override { return nap_.end(); }

private:
    std::shared_ptr<const Device> device_;
    uint16_t index_;
    Nap nap_;
    std::array<dataplane::Packet, dataplane::kBurst> burst_;
    std::span<dataplane::Packet> waiting_;
};

}  // namespace

std::unique_ptr<dataplane::Port> make_pci_port(const config::PciPort& config,
                                               const nic::Config& nic, const MbufPool& pool) {
    const auto device = std::make_shared<Device>(find_port(config.device));
    const DeviceSetup setup = setup_for(device->id(), nic);
    device->configure(pool, setup);
    accept_frames_for(device->id(), nic.mac);
    accept_multicast(device->id());
    device->start();
    return std::make_unique<QueueSet<PciQueue>>(setup.queues, device);
}

uint32_t fit_mtu_to_device(const config::NicSettings& settings, const config::PciPort& config) {
    rte_eth_dev_info device{};
    succeeded(rte_eth_dev_info_get(find_port(config.device), &device), "asking about the port");
    // Drivers that state no greatest MTU still state their longest frame.
    const uint32_t link_mtu = std::min<uint32_t>(
        device.max_mtu, device.max_rx_pktlen - RTE_ETHER_HDR_LEN - RTE_ETHER_CRC_LEN);
    if (link_mtu < least_link_mtu(settings)) {
        throw std::runtime_error(fmt::format("{} carries an MTU of at most {}; lower the NIC's mtu",
                                             config.device, link_mtu));
    }
    return active_mtu(settings, link_mtu);
}

}  // namespace ronic::ethdev
