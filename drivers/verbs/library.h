// The preloaded library's one table. It starts all zero and is never destroyed, so it costs a
// program nothing until it is used, and hooks work before constructors and after destructors.
#pragma once

#include <atomic>
#include <mutex>

#include "drivers/verbs/descriptor_marks.h"
#include "drivers/verbs/hooks/libc.h"
#include "drivers/verbs/memory/fork_snapshot.h"
#include "drivers/verbs/memory/swap_filter.h"
#include "drivers/verbs/queues/handle_table.h"

namespace ronic::verbs {

struct CompletionQueue;
class OpenFiles;
class QueuePair;
class SharedReceiveQueue;

struct Library {
    // These are read without the lock.
    Libc libc;
    std::atomic<pid_t> owner{};  // The process whose table this is, once it has opened a device.
    std::atomic<bool> reported_missing_daemon{};
    DescriptorMarks marks;
    SwapFilter swapped;
    HandleTable<QueuePair> queue_pairs;
    HandleTable<CompletionQueue> completion_queues;
    HandleTable<SharedReceiveQueue> shared_receive_queues;

    // One command runs at a time in a process. Posting and polling never wait for it.
    std::mutex mutex;
    OpenFiles* files = nullptr;
    ForkSnapshot fork_snapshot;
};

[[gnu::visibility("hidden")]] extern constinit Library library;

// Made on first use. The caller holds the lock.
OpenFiles& open_files();

}  // namespace ronic::verbs
