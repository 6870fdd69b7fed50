// One uverbs command, as libibverbs writes it to the kernel: its request and room for its response.
#pragma once

#include <rdma/ib_user_verbs.h>

#include <cerrno>
#include <cstring>
#include <span>

#include "base/check.h"
#include "drivers/verbs/commands/dummy_ring.h"

namespace ronic::verbs {

class Call {
public:
    // Throws EINVAL if the bytes are not a command.
    explicit Call(std::span<const std::byte> bytes);

    // With IB_USER_VERBS_CMD_FLAG_EXTENDED if it is an extended one.
    uint32_t command() const { return command_; }

    template <typename T>
    T request() const {
        return read<T>(request_);
    }

    // What follows `response` is zero.
    template <typename T>
    void respond(const T& response) const {
        std::memset(response_.data(), 0, response_.size());
        std::memcpy(response_.data(), &response, std::min(sizeof response, response_.size()));
    }

    // For a command after which the provider maps rings. Its own part of the response has room to
    // say where each is.
    template <typename T>
    void respond_with_rings(const T& response) const {
        respond(response);
        describe_dummy_rings(response_.subspan(std::min(sizeof response, response_.size())));
    }

    size_t response_size() const { return response_.size(); }

private:
    template <typename T>
    static T read(std::span<const std::byte> bytes) {
        require(bytes.size() >= sizeof(T), EINVAL, "the command is too short");
        T value;
        std::memcpy(&value, bytes.data(), sizeof value);
        return value;
    }

    uint32_t command_ = 0;
    std::span<const std::byte> request_;
    std::span<std::byte> response_;
};

}  // namespace ronic::verbs
