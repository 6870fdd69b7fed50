// One rte_ethdev port with a queue each way, which moves Packets. It is closed with the object.
#pragma once

#include <string>

#include "drivers/ethdev/mbuf_pool.h"

namespace ronic::ethdev {

// Passes a DPDK call's result through, or throws the errno value that it is the negative of.
int succeeded(int result, const std::string& what);

class Device {
public:
    // The most that a hardware queue is given.
    static constexpr uint16_t kDescriptors = 1024;

    // Takes over a port that has been probed.
    explicit Device(uint16_t id) : id_(id) {}
    // Makes a virtual device of the driver's.
    Device(const std::string& driver, const std::string& arguments);
    Device(const Device&) = delete;
    Device& operator=(const Device&) = delete;
    ~Device();

    uint16_t id() const { return id_; }

    // Zero leaves the MTU alone, as virtual devices need: they claim a limit of 1,518 bytes, and
    // carry whatever fits their slots.
    void configure(const MbufPool& pool, uint32_t mtu = 0) const;
    void start() const;
    void stop() const;
    bool link_up() const;

    // As in dataplane::Port.
    size_t receive(std::span<dataplane::Packet> packets) const;
    size_t send(std::span<const dataplane::Packet> packets) const;

private:
    uint16_t id_ = 0;
};

}  // namespace ronic::ethdev
