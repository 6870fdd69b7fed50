#include "limit/kernels.h"

#include <isa-l/crc.h>
#include <rte_memcpy.h>

#include <cstring>

#include "wire/icrc_kernels.h"

namespace programs {
namespace {

void copy_by_libc(std::byte* to, const std::byte* from, size_t size) {
    std::memcpy(to, from, size);
}

void copy_by_dpdk(std::byte* to, const std::byte* from, size_t size) {
    rte_memcpy(to, from, size);
}

uint32_t crc_by_isal(const std::byte* bytes, size_t size) {
    return crc32_gzip_refl(0, reinterpret_cast<const unsigned char*>(bytes), size);
}

#if defined(__x86_64__)
// rte_memcpy's width is fixed when it is compiled, at 128 bits for Debian. These are its wider
// loops.
template <typename Vector>
[[gnu::always_inline]] inline void copy_vectors(std::byte* to, const std::byte* from, size_t size) {
    for (size_t step = 0; step < size; step += kCopyStepBytes) {
#pragma GCC unroll 8
        for (size_t at = 0; at < kCopyStepBytes; at += sizeof(Vector)) {
            Vector vector;
            std::memcpy(&vector, from + step + at, sizeof vector);
            asm("" : "+v"(vector));  // Or the compiler would make the loop a call of memcpy.
            std::memcpy(to + step + at, &vector, sizeof vector);
        }
    }
}

using Vector256 [[gnu::vector_size(32)]] = int64_t;
using Vector512 [[gnu::vector_size(64)]] = int64_t;

[[gnu::target("avx2")]] void copy_by_avx2(std::byte* to, const std::byte* from, size_t size) {
    copy_vectors<Vector256>(to, from, size);
}

[[gnu::target("avx512f")]] void copy_by_avx512(std::byte* to, const std::byte* from, size_t size) {
    copy_vectors<Vector512>(to, from, size);
}
#endif

}  // namespace

std::vector<CopyKernel> copy_kernels() {
    std::vector<CopyKernel> kernels = {{"memcpy", copy_by_libc}, {"rte_memcpy", copy_by_dpdk}};
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2")) {
        kernels.push_back({"avx2", copy_by_avx2});
    }
    if (__builtin_cpu_supports("avx512f")) {
        kernels.push_back({"avx512", copy_by_avx512});
    }
#endif
    return kernels;
}

std::vector<CrcKernel> crc_kernels() {
    std::vector<CrcKernel> kernels = {{"isa-l", crc_by_isal}};
#if defined(__x86_64__)
    using ronic::wire::Folding;
    const auto best = static_cast<int>(ronic::wire::best_folding());
    for (int level = static_cast<int>(Folding::kNarrow); level <= best; ++level) {
        const auto fold = [level](const std::byte* bytes, size_t size) {
            return ronic::wire::folded_icrc(static_cast<Folding>(level), {bytes, size});
        };
        kernels.push_back({"folding-" + std::to_string(level), fold});
    }
#endif
    return kernels;
}

}  // namespace programs
