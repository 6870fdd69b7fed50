// A thread and a process of the command, as the clock knows them.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/units.h"
#include "drivers/clock/listener.h"
#include "drivers/clock/proc_files.h"

namespace ronic::virtual_clock {

struct Thread;

struct Process {
    pid_t id = 0;
    Descriptor handle;  // A pidfd.
    std::string name;
    std::vector<Thread*> threads;
    bool starting_program = false;
    bool has_library = false;  // The clock's own.
    // A debugger, and all that it starts but the program that it traces, stay in real time.
    bool in_real_time = false;
    pid_t debugger = 0;  // The one that it is, or descends from.
    // Rises whenever a NIC or one of its threads may have changed what another thread waits for.
    uint64_t news = 0;
    int next_timer = 0;

    // Throws std::system_error: EBADF, or EPERM if the process keeps us out.
    Descriptor copy_of(int fd) const;
    void kill() const;
};

// What a thread waits for. Its call is tried again when any of it happens, or a signal comes.
struct Wait {
    struct File {
        Descriptor copy;
        uint32_t events = 0;
        int number = 0;  // The program's.
    };

    struct Futex {
        uint64_t address = 0;
        uint32_t bits = 0;
        bool shared = false;
    };

    Instant deadline = kNever;
    std::vector<File> files;
    std::optional<Futex> futex;
    std::optional<SignalSet> blocked;  // In the place of the thread's own mask.
    SignalSet awaited = 0;
    // It polls or spins, and so waits for its process's news. The deadline is not its own.
    bool idle = false;
};

enum class Wake : uint8_t { kNotWaited, kEvent, kTimeout, kSignal };

// The kernel restarts a call only in a thread that it has chosen for a signal.
enum class Interruption : uint8_t { kEndsCall, kMayRestartCall, kOnlyStops };

// How a thread has used its turns.
struct Habits {
    Instant quiet_since{};  // When it last got anywhere.
    uint32_t tries = 0;
    bool watches_time = false;  // Since it last idled.
    bool counts_tries = false;  // Or may: it did not watch the time before it last idled.
    bool stirred = false;       // It has done something that its siblings have not been told of.
    bool spins = false;
    bool has_spun = false;
    uint64_t probes_since_spin = 0;
    bool waited = false;  // For something of its own, in its present call.
    uint64_t news_seen = 0;
};

struct Thread {
    enum class State : uint8_t {
        kRunning,
        kReady,     // Its call is to be tried at `due`.
        kWaiting,   // Until `due` at the latest.
        kInKernel,  // Asleep in a call that the clock does not stand in for, or stopped.
        kFree,      // In real time.
    };

    pid_t id = 0;
    pid_t own_id = 0;     // In the command's PID namespace.
    uint64_t number = 0;  // In the order of birth, which is the order of turns at one instant.
    Process* process = nullptr;
    State state = State::kFree;

    Call call;
    Instant called_at{};
    Instant due = kNever;
    Wait wait;
    Wake wake = Wake::kNotWaited;
    Habits habits;

    // What its latest call may be doing in the kernel.
    bool copies_much = false;
    std::optional<Nanos> user_time_at_last_look;
    bool waits_in_real_time = false;

    // The descriptors that it last tried to read without waiting, or with a timeout.
    std::set<int> looks_at;
    bool ignores_input = false;  // Inputs has found so, since its latest call on a descriptor.

    bool may_have_signal = false;
    Interruption interruption = Interruption::kEndsCall;  // Of a wait that a signal has ended.
    std::optional<Instant> resumes_call_of;               // Its timeout counts from then.
    bool expects_child = false;
    bool lends_memory = false;  // To the child of a vfork, for which it sleeps.
    // It was let out of its call to stop for a debugger, and will make the same call again.
    bool repeats_call = false;

    // Its program's memory. These throw std::system_error: EFAULT, or EPERM.
    void read(uint64_t address, std::span<std::byte> into) const;
    void write(uint64_t address, std::span<const std::byte> bytes) const;

    template <typename T>
    T read(uint64_t address) const {
        T value{};
        read(address, std::as_writable_bytes(std::span(&value, 1)));
        return value;
    }

    // Nothing for a null pointer.
    template <typename T>
    std::optional<T> read_if_given(uint64_t address) const {
        return address != 0 ? std::optional(read<T>(address)) : std::nullopt;
    }

    template <typename T>
    void write_if_given(uint64_t address, const T& value) const {
        if (address != 0) {
            write(address, std::as_bytes(std::span(&value, 1)));
        }
    }

    // As in "ib_write_bw (thread 1002)".
    std::string description() const;
};

}  // namespace ronic::virtual_clock
