#include "drivers/verbs/library.h"

#include <pthread.h>

#include "drivers/verbs/control_section.h"
#include "drivers/verbs/open_files.h"

namespace ronic::verbs {

static_assert(std::is_trivially_destructible_v<Library>);
constinit Library library;

namespace {

void before_fork() {
    library.mutex.lock();
    if (library.files != nullptr && library.files->registry_in_use() != nullptr) {
        error_of([] {
            const CancellationHeldOff held_off;
            library.fork_snapshot.take(*library.files->registry_in_use());
        });
    }
}

void after_fork_in_parent() {
    library.fork_snapshot.discard();
    library.mutex.unlock();
}

void after_fork_in_child() {
    invariant(library.fork_snapshot.adopt(),
              "no memory or descriptor is left to give a forked child its own registered pages");
    if (library.files != nullptr) {
        const CancellationHeldOff held_off;
        library.owner = getpid();
        library.files->leave_to_parent();
    }
    library.mutex.unlock();
}

// Handlers that are registered early run nearest to the fork, so the program's own handlers find
// the child's memory already private, and take their locks before we take ours.
[[gnu::constructor]] void load() {
    library.libc.find_all();
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

}  // namespace

OpenFiles& open_files() {
    if (library.files == nullptr) {
        library.files = new OpenFiles(library.marks, library.swapped);
        library.owner = getpid();
    }
    return *library.files;
}

}  // namespace ronic::verbs
