#include "lab/live/channel.h"

#include "base/timespec.h"

namespace ronic::lab {
namespace {

constexpr uint32_t kLastPart = 0;
constexpr uint32_t kMoreParts = 1;
constexpr Nanos kCheckEvery = std::chrono::milliseconds(50);

}  // namespace

void to_json(nlohmann::json& out, const std::vector<MessageRecord>& records) {
    static_assert(std::is_trivially_copyable_v<MessageRecord>);
    const auto* first = reinterpret_cast<const uint8_t*>(records.data());
    out = nlohmann::json::binary({first, first + std::span(records).size_bytes()});
}

void from_json(const nlohmann::json& in, std::vector<MessageRecord>& records) {
    records.resize(in.get_binary().size() / sizeof(MessageRecord));
    std::copy_n(in.get_binary().data(), std::span(records).size_bytes(),
                reinterpret_cast<uint8_t*>(records.data()));
}

bool Channel::ready_by(short event, Instant deadline) const {
    pollfd watched{socket_.fd(), event};
    do {
        check_();
        const timespec timeout = to_timespec(std::clamp(deadline - time_now(), {}, kCheckEvery));
        if (ppoll(&watched, 1, &timeout, nullptr) > 0) {
            if ((watched.revents & (POLLHUP | POLLERR)) != 0) {
                throw HungUp();
            }
            return true;
        }
    } while (time_now() < deadline);
    return false;
}

void Channel::send(const nlohmann::json& message) const {
    std::string encoded;
    nlohmann::json::to_cbor(message, encoded);
    for (std::string_view bytes = encoded; !bytes.empty();) {
        const std::string_view part = bytes.substr(0, host::kMaxMessageSize);
        bytes.remove_prefix(part.size());
        ready_by(POLLOUT, kNever);
        socket_.send(bytes.empty() ? kLastPart : kMoreParts, part);
    }
}

std::string Channel::receive_bytes() const {
    std::string bytes;
    while (true) {
        ready_by(POLLIN, kNever);
        const std::optional<host::Message> part = socket_.receive();
        if (!part) {
            throw HungUp();
        }
        bytes += part->body;
        if (part->code == kLastPart) {
            return bytes;
        }
    }
}

}  // namespace ronic::lab
