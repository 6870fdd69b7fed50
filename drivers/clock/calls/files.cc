#include "drivers/clock/calls/files.h"

#include "base/check.h"

namespace ronic::virtual_clock {

Files copies_of(const Process& process, std::span<const pollfd> wanted) {
    Files files;
    for (const pollfd& one : wanted) {
        if (one.fd >= 0) {
            files.push_back({process.copy_of(one.fd), static_cast<uint16_t>(one.events), one.fd});
        }
    }
    return files;
}

Files first_file(const Thread& thread) {
    const std::array wanted = {pollfd{thread.call.integer(0), POLLIN}};
    require(wanted[0].fd >= 0, EBADF, "not a descriptor");
    return copies_of(*thread.process, wanted);
}

bool is_readable(const Files& file) {
    pollfd readable{file[0].copy.get(), POLLIN};
    return poll(&readable, 1, 0) != 0;
}

void note_look(Thread& thread, const Files& files, bool is_patient) {
    thread.ignores_input = false;
    for (const Wait::File& file : files) {
        if (is_patient) {
            thread.looks_at.erase(file.number);
        } else if ((file.events & POLLIN) != 0) {
            thread.looks_at.insert(file.number);
        }
    }
}

}  // namespace ronic::virtual_clock
