// Every way that this processor has to copy a packet, and to take its CRC.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "wire/bytes.h"

namespace programs {

// It takes a size that is a multiple of 64.
struct CopyKernel {
    std::string name;
    void (*copy)(std::byte* to, const std::byte* from, size_t size);
};

struct CrcKernel {
    std::string name;
    std::function<uint32_t(ronic::wire::ConstBytes packet)> crc;
    // Fills `payload`, the end of `packet`, from `source` in the same pass. Not all kernels can.
    std::function<uint32_t(ronic::wire::ConstBytes packet, ronic::wire::Bytes payload,
                           const std::byte* source)>
        copy_and_crc;
};

std::vector<CopyKernel> copy_kernels();
std::vector<CrcKernel> crc_kernels();

}  // namespace programs
