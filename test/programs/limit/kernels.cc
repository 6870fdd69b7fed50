#include "limit/kernels.h"

#include <isa-l/crc.h>
#include <rte_memcpy.h>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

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

uint32_t crc_by_isal(ronic::wire::ConstBytes bytes) {
    return crc32_gzip_refl(0, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

#if defined(__x86_64__)
// rte_memcpy's width is fixed when it is compiled, at 128 bits for Debian. These are wider. The
// barrier keeps the compiler from making a loop into a call of memcpy.
[[gnu::target("avx2")]] void copy_by_avx2(std::byte* to, const std::byte* from, size_t size) {
#pragma GCC unroll 8
    for (size_t at = 0; at < size; at += sizeof(__m256i)) {
        const __m256i vector = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from + at));
        _mm256_storeu_si256(reinterpret_cast<__m256i*>(to + at), vector);
        asm volatile("" ::: "memory");
    }
}

[[gnu::target("avx512f")]] void copy_by_avx512(std::byte* to, const std::byte* from, size_t size) {
#pragma GCC unroll 8
    for (size_t at = 0; at < size; at += sizeof(__m512i)) {
        _mm512_storeu_si512(to + at, _mm512_loadu_si512(from + at));
        asm volatile("" ::: "memory");
    }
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
    for (const ronic::wire::Folding folding : ronic::wire::foldings_here()) {
        const auto crc = [folding](ronic::wire::ConstBytes packet) {
            return ronic::wire::folded_icrc(folding, packet);
        };
        kernels.push_back({"folding-" + std::to_string(static_cast<int>(folding)), crc,
                           std::bind_front(ronic::wire::folded_copy_icrc, folding)});
    }
#endif
    return kernels;
}

}  // namespace programs
