// What the provider takes for the ring of every queue. It checks the size of an entry, and finds
// the ring empty; our functions have replaced all that would use it further.
#pragma once

// libc's comes first, so that the kernel's header leaves out what both define.
#include <netinet/in.h>
#include <rdma/rdma_user_rxe.h>

#include <cstddef>
#include <span>

namespace ronic::verbs {

inline constexpr size_t kDummyRingSize = sizeof(rxe_queue_buf);

// Fills in as many of the provider's `mminfo` as fit.
void describe_dummy_rings(std::span<std::byte> room);

// The hook on mmap() gives this to all, since a mapping for each ring would stop a process near
// 32,000 QPs. It is not at the start of a page, so the provider's munmap() of it has no effect.
void* shared_dummy_ring();

// Puts a file that holds a dummy ring in the place of the device's descriptor, for when the
// provider's mmap() goes round our hook, as under UCX's "reloc" hooks or clang's sanitizers.
void make_dummy_ring_mappable(int device_fd);

// Whether `fd` is such a file. This knows a copy of the descriptor too, also in another process.
bool holds_dummy_ring(int fd);

}  // namespace ronic::verbs
