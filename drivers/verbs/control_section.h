// How a hook enters the library's control path, and comes back with an errno value.
#pragma once

#include <pthread.h>

#include <cerrno>
#include <mutex>
#include <system_error>

#include "drivers/verbs/library.h"

namespace ronic::verbs {

// Zero, or the errno value for what `action` threw. errno itself is left as it was.
template <typename Action>
int error_of(Action&& action) noexcept {
    const int saved = errno;
    int error = 0;
    try {
        action();
    } catch (const std::system_error& failure) {
        error = failure.code().value();
    } catch (const std::bad_alloc&) {
        error = ENOMEM;
    } catch (const std::exception&) {
        error = EIO;
    }
    errno = saved;
    return error;
}

// A thread cancelled half-way through a command would leave the socket out of step.
class CancellationHeldOff {
public:
    CancellationHeldOff() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &previous_); }
    CancellationHeldOff(const CancellationHeldOff&) = delete;
    CancellationHeldOff& operator=(const CancellationHeldOff&) = delete;
    ~CancellationHeldOff() { pthread_setcancelstate(previous_, nullptr); }

private:
    int previous_ = 0;
};

// As error_of(), under the library's lock. Kept out of line, so that a hook's way through to libc
// has no frame for a cancellation to unwind.
template <typename Action>
[[gnu::noinline]] int run_control(Action&& action) noexcept {
    // The child of a vfork runs in its parent's memory, and must change none of it.
    if (library.owner != 0 && library.owner != getpid()) {
        return EIO;
    }
    const CancellationHeldOff held_off;
    const std::lock_guard lock(library.mutex);
    return error_of(action);
}

}  // namespace ronic::verbs
