// The calling thread's mask of signals.
#pragma once

#include <csignal>

namespace ronic {

inline void unblock_signal(int number) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
}

}  // namespace ronic
