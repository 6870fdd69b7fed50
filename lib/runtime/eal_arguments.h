// EAL's command line: what the daemon needs, except where the user's own arguments say otherwise.
#pragma once

#include <string>
#include <vector>

namespace ronic::runtime {

struct EalNeeds {
    size_t lcores = 1;           // Besides the main one, which runs the control path.
    std::vector<unsigned> cpus;  // As in Config.
    size_t memory_bytes = 0;     // Besides what EAL and the drivers take for themselves.
    std::vector<std::string> pci_devices;
    std::vector<std::string> user_arguments;
};

struct EalArguments {
    std::vector<std::string> words;
    bool hugepages = false;
    bool runtime_files = false;  // The user asked for something that lives in EAL's folder.
    bool quiet = true;
};

// What EAL is told to set aside, unless the user says otherwise.
size_t mebibytes_needed(const EalNeeds& needs);

// Throws std::runtime_error if a CPU is one that this process may not use.
EalArguments eal_arguments(const EalNeeds& needs);

}  // namespace ronic::runtime
