// Every way that this processor has to copy a packet, and to take its CRC.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace programs {

// What a copy's size must be a multiple of.
constexpr size_t kCopyStepBytes = 256;

struct CopyKernel {
    std::string name;
    void (*copy)(std::byte* to, const std::byte* from, size_t size);
};

struct CrcKernel {
    std::string name;
    std::function<uint32_t(const std::byte* bytes, size_t size)> crc;
};

std::vector<CopyKernel> copy_kernels();
std::vector<CrcKernel> crc_kernels();

}  // namespace programs
