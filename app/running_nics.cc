#include "app/running_nics.h"

namespace ronic::app {
namespace {

// A network, and the stages that use its ports, share one lcore.
constexpr auto kNetworkRole = static_cast<size_t>(nic::StageRole::kTx);

size_t lcores_needed(const config::Settings& settings) {
    return runtime::Placement::lcores_needed(settings.runtime, nic::kStageCount);
}

size_t packets_needed(const config::Settings& settings) {
    // Switches that would hold more find the pool dry, which holds the senders back.
    constexpr size_t kPacketsInSwitches = 8192;
    size_t packets = settings.fabric ? kPacketsInSwitches : 0;
    for (const config::NicSettings& one : settings.nics) {
        packets += nic::Nic::packets_needed(one.nic) + ethdev::packets_held(one.port);
    }
    return packets;
}

}  // namespace

runtime::EalNeeds RunningNics::needs(const config::Settings& settings,
                                     const std::vector<std::string>& eal_arguments) {
    const size_t lcores = lcores_needed(settings);
    runtime::EalNeeds needs{
        .lcores = lcores,
        .cpus = settings.runtime.cpus,
        .memory_bytes = ethdev::MbufPool::bytes_needed(packets_needed(settings), lcores),
        .user_arguments = eal_arguments,
    };
    for (const config::NicSettings& one : settings.nics) {
        if (const auto* port = std::get_if<config::PciPort>(&one.port)) {
            needs.pci_devices.push_back(port->device);
        }
    }
    return needs;
}

RunningNics::RunningNics(const config::Settings& settings, const Log& log)
    : placement_(settings.runtime, nic::kStageNames),
      pool_(packets_needed(settings), lcores_needed(settings)),
      attachments_(ethdev::attach(settings.nics, pool_, log)) {
    // Ahead of the doorbells, which then find its WQEs in the same round.
    placement_.add(traffic_stage_, static_cast<size_t>(nic::StageRole::kDoorbell));
    if (settings.fabric) {
        network_.emplace(*settings.fabric, pool_);
    }
    for (const ethdev::Attachment& attachment : attachments_) {
        add(attachment, log);
    }
    for (dataplane::Stage* stage :
         network_ ? network_->stages() : std::vector<dataplane::Stage*>{}) {
        placement_.add(*stage, kNetworkRole);
    }
    placement_.start();
    try {
        traffic_.emplace(traffic_stage_, placement_, all());
    } catch (...) {
        placement_.stop();
        throw;
    }
}

// The generator needs the lcores to give up its QPs.
RunningNics::~RunningNics() {
    traffic_.reset();
    placement_.stop();
}

std::vector<nic::Nic*> RunningNics::all() {
    std::vector<nic::Nic*> pointers;
    pointers.reserve(nics_.size());
    for (nic::Nic& nic : nics_) {
        pointers.push_back(&nic);
    }
    return pointers;
}

void RunningNics::at_network(const std::function<void(const fabric::Network&)>& look) {
    if (network_) {
        placement_.run_on(*network_->stages().front(), [&](Instant /*now*/) { look(*network_); });
    }
}

void RunningNics::add(const ethdev::Attachment& attachment, const Log& log) {
    dataplane::Port& port = network_ ? network_->port_of(nics_.size()) : *attachment.port;
    const nic::Nic& nic = nics_.emplace_back(
        attachment.config, nic::Surroundings{port, pool_, placement_, log, attachment.resolver});
    for (size_t role = 0; role < nic::kStageCount; ++role) {
        const auto kind = static_cast<nic::StageRole>(role);
        placement_.add(nic.stage(kind),
                       network_ && kind == nic::StageRole::kRx ? kNetworkRole : role);
    }
    if (attachment.arrival_fd) {
        placement_.watch(nic.stage(nic::StageRole::kRx), *attachment.arrival_fd);
    }
}

}  // namespace ronic::app
