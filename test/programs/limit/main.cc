// The limit of a software NIC with both ends on one core: each byte is copied into a frame and out
// of it, and its CRC is taken twice, in four passes. There are no headers, queues or protocol.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <memory>

#include "common/expect.h"
#include "common/random.h"
#include "limit/kernels.h"

namespace programs {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr size_t kPacketBytes = 4096;
constexpr size_t kMessageBytes = 65536;
constexpr size_t kMessagesPerClockReading = 16;
constexpr double kGigabitsPerByte = 8e-9;

// Trials are short and repeated, so that each recipe has one that nothing interrupts.
constexpr Seconds kTrialTime{0.001};
constexpr int kTrials = 5;
constexpr size_t kFinalists = 3;

// There is one frame, so that it stays in the nearest cache.
struct alignas(kPacketBytes) Buffers {
    std::array<std::byte, kMessageBytes> source;
    std::array<std::byte, kMessageBytes> destination;
    std::array<std::byte, kPacketBytes> frame;
};

struct Recipe {
    CopyKernel copy_in;
    CopyKernel copy_out;
    CrcKernel crc;
    bool crc_first;  // The sender's CRC reads the source, and so fetches it for the copy.
    double gbps = 0;
};

std::vector<Recipe> all_recipes() {
    std::vector<Recipe> recipes;
    for (const CopyKernel& copy_in : copy_kernels()) {
        for (const CopyKernel& copy_out : copy_kernels()) {
            for (const CrcKernel& crc : crc_kernels()) {
                recipes.push_back({copy_in, copy_out, crc, false});
                recipes.push_back({copy_in, copy_out, crc, true});
            }
        }
    }
    return recipes;
}

uint32_t send(const Recipe& recipe, const std::byte* source, std::byte* frame) {
    if (recipe.crc_first) {
        const uint32_t crc = recipe.crc.crc({source, kPacketBytes});
        recipe.copy_in.copy(frame, source, kPacketBytes);
        return crc;
    }
    recipe.copy_in.copy(frame, source, kPacketBytes);
    return recipe.crc.crc({frame, kPacketBytes});
}

void carry_message(const Recipe& recipe, Buffers& buffers) {
    std::byte* frame = buffers.frame.data();
    for (size_t at = 0; at < kMessageBytes; at += kPacketBytes) {
        const uint32_t sent = send(recipe, &buffers.source[at], frame);
        if (recipe.crc.crc({frame, kPacketBytes}) != sent) {
            fail("the two CRCs by %s differ", recipe.crc.name.c_str());
        }
        recipe.copy_out.copy(&buffers.destination[at], frame, kPacketBytes);
    }
}

double measure_gbps(const Recipe& recipe, Buffers& buffers, Seconds duration) {
    buffers.destination.fill({});
    size_t messages = 0;
    Seconds elapsed{};
    for (const auto start = Clock::now(); elapsed < duration; elapsed = Clock::now() - start) {
        for (size_t count = 0; count < kMessagesPerClockReading; ++count) {
            carry_message(recipe, buffers);
        }
        messages += kMessagesPerClockReading;
    }
    expect(buffers.destination == buffers.source, "the message to arrive");
    return static_cast<double>(messages * kMessageBytes) * kGigabitsPerByte / elapsed.count();
}

std::vector<Recipe> finalists(Buffers& buffers) {
    std::vector<Recipe> recipes = all_recipes();
    for (int trial = 0; trial < kTrials; ++trial) {
        for (Recipe& recipe : recipes) {
            recipe.gbps = std::max(recipe.gbps, measure_gbps(recipe, buffers, kTrialTime));
        }
    }
    std::ranges::sort(recipes, std::greater{}, &Recipe::gbps);
    recipes.resize(kFinalists);
    return recipes;
}

void report_limit(Seconds duration) {
    const auto buffers = std::make_unique<Buffers>();
    Random(1).fill({reinterpret_cast<uint8_t*>(buffers->source.data()), kMessageBytes});
    double best = 0;
    for (const Recipe& recipe : finalists(*buffers)) {
        const double gbps = measure_gbps(recipe, *buffers, duration / kFinalists);
        fmt::print("# {:.2f} Gb/s: in by {}, out by {}, CRC by {}, the first {} the copy\n", gbps,
                   recipe.copy_in.name, recipe.copy_out.name, recipe.crc.name,
                   recipe.crc_first ? "before" : "after");
        best = std::max(best, gbps);
    }
    fmt::print("gbps {:.3f}\n", best);
}

}  // namespace
}  // namespace programs

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape)
    const double seconds = count > 1 ? std::strtod(arguments[1], nullptr) : 2;
    if (count > 2 || !(seconds > 0)) {
        programs::fail("usage: copy-crc-limit [SECONDS]");
    }
    programs::report_limit(programs::Seconds(seconds));
}
