// The stream socket over which the two ends introduce themselves and keep in step.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "common/memory.h"

namespace programs {

// Each returns a connected TCP socket.
Descriptor accept_client(const char* port);
Descriptor connect_to_server(const char* host, const char* port);

class SideChannel {
public:
    SideChannel(const Descriptor& socket, uint32_t patience_s);

    // Returns the peer's value. Values travel in host order: the ends must be of one byte order.
    template <typename Value>
    Value exchange(const Value& ours) const {
        static_assert(std::has_unique_object_representations_v<Value>, "padding would be sent");
        Value theirs{};
        exchange_bytes(&ours, &theirs, sizeof(Value));
        return theirs;
    }

    // Returns once the peer has called it too.
    void meet() const { exchange(uint8_t{0}); }

    bool peer_has_left() const;

private:
    void exchange_bytes(const void* ours, void* theirs, size_t size) const;

    int socket_;
};

}  // namespace programs
