// How much hugepage memory a process could still take.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <fstream>

namespace ronic::runtime {

inline constexpr const char* kHugepagePools = "/sys/kernel/mm/hugepages";

// `pools` is that folder or a NUMA node's, which has one like hugepages-2048kB for each size.
inline uint64_t free_hugepage_bytes(const std::filesystem::path& pools) {
    uint64_t bytes = 0;
    std::error_code absent;
    for (const auto& pool : std::filesystem::directory_iterator(pools, absent)) {
        size_t page_kibibytes = 0;
        uint64_t free = 0;
        uint64_t reserved = 0;
        std::sscanf(pool.path().filename().c_str(), "hugepages-%zukB", &page_kibibytes);
        std::ifstream(pool.path() / "free_hugepages") >> free;
        std::ifstream(pool.path() / "resv_hugepages") >> reserved;
        bytes += (free - std::min(free, reserved)) * (page_kibibytes << 10);
    }
    return bytes;
}

}  // namespace ronic::runtime
