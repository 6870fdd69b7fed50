#include "nic/agent_stage.h"

#include <algorithm>

#include "wire/icrc.h"

namespace ronic::nic {

bool AgentStage::poll(Instant now) {
    const size_t frames = channels_.to_agents.drain(
        dataplane::kBurst, [&](const dataplane::Packet& packet) { offer(packet, now); });
    if (frames == 0 && now < deadline_) {
        return false;
    }
    for (dataplane::Agent* agent : agents_) {
        if (agent->next_deadline() <= now) {
            agent->on_deadline(now);
        }
    }
    review_deadlines();
    if (channels_.to_agents.waiting() != 0) {
        wake();
    }
    return true;
}

void AgentStage::offer(const dataplane::Packet& packet, Instant now) {
    const auto takes = [&](dataplane::Agent* agent) {
        return agent->on_frame(packet.bytes(), now);
    };
    if (!std::ranges::any_of(agents_, takes)) {
        counters_.unclaimed.add();
    }
    pool_.release({&packet, 1});
}

void AgentStage::review_deadlines() {
    deadline_ = kNever;
    for (const dataplane::Agent* agent : agents_) {
        deadline_ = std::min(deadline_, agent->next_deadline());
    }
}

void AgentStage::send(std::span<const std::byte> frame) {
    dataplane::Packet packet;
    if (frame.size() > dataplane::kPacketCapacity || channels_.from_agents.room() == 0 ||
        !pool_.take({&packet, 1})) {
        counters_.unsent.add();
        return;
    }
    packet.size = static_cast<uint32_t>(frame.size());
    std::ranges::copy(frame, packet.data);
    if (wire::Frame().parse(frame, udp_port_) == wire::ParseResult::kOk) {
        wire::seal(packet.bytes());
    }
    channels_.from_agents.push(packet);
    channels_.from_agents.publish();
}

}  // namespace ronic::nic
