// Google Benchmark for what is done to each packet: copies, CRCs, and writing and parsing headers.
// The bytes are in the nearest cache, and a size is that of a WRITE's payload.
#include <benchmark/benchmark.h>

#include "limit/kernels.h"
#include "wire/frame.h"
#include "wire/frame_writer.h"
#include "wire/icrc.h"
#include "wire/icrc_kernels.h"

namespace programs {
namespace {

namespace wire = ronic::wire;
using benchmark::DoNotOptimize;

constexpr size_t kSmallestPayload = 64;
constexpr size_t kLargestPayload = 4096;
constexpr int kSizeStep = 4;

// A sealed WRITE over IPv4, and the memory that its payload comes from.
struct Sample {
    explicit Sample(size_t size) : payload_size(size) {
        const wire::FrameWriter writer = write_headers();
        frame = writer.frame();
        payload = writer.payload();
        packet = frame.subspan(wire::kEthernetSize)
                     .first(frame.size() - wire::kEthernetSize - wire::kIcrcSize);
        wire::fill_and_seal(frame, payload, source.data());
    }

    wire::FrameWriter write_headers() {
        wire::FrameWriter writer(buffer.data(), route, bth, payload_size);
        writer.set_reth({.length = static_cast<uint32_t>(payload_size)});
        return writer;
    }

    // In the other order, each load would wait for a store that is 4 KiB away.
    alignas(ronic::kCacheLine)
        std::array<std::byte, kLargestPayload + wire::kMaxFrameOverhead> buffer{};
    alignas(ronic::kCacheLine) std::array<std::byte, kLargestPayload> source{};
    size_t payload_size;
    wire::Route route{{.source = wire::IpAddress::v4(1), .destination = wire::IpAddress::v4(2)}};
    wire::Bth bth{.opcode = wire::make_opcode(wire::Service::kRc, wire::Operation::kWriteOnly)};
    wire::Bytes frame;
    wire::Bytes packet;  // What the ICRC covers.
    wire::Bytes payload;
};

template <typename Work>
void repeat(benchmark::State& state, size_t payload_size, const Work& work) {
    Sample sample(payload_size);
    DoNotOptimize(&sample);
    for ([[maybe_unused]] const auto iteration : state) {
        work(sample);
        benchmark::ClobberMemory();
    }
}

template <typename Work>
void add_by_size(const std::string& name, const Work& work) {
    const auto run = [work](benchmark::State& state) {
        repeat(state, state.range(0), work);
        state.SetBytesProcessed(state.iterations() * state.range(0));
    };
    benchmark::RegisterBenchmark(name.c_str(), run)
        ->RangeMultiplier(kSizeStep)
        ->Range(kSmallestPayload, kLargestPayload);
}

void add_copies() {
    for (const CopyKernel& kernel : copy_kernels()) {
        const auto copy = [kernel](Sample& sample) {
            kernel.copy(sample.payload.data(), sample.source.data(), sample.payload_size);
        };
        add_by_size("copy/" + kernel.name, copy);
    }
}

void add_crcs() {
    for (const CrcKernel& kernel : crc_kernels()) {
        add_by_size("crc/" + kernel.name,
                    [kernel](Sample& sample) { DoNotOptimize(kernel.crc(sample.packet)); });
    }
    add_by_size("crc/portable",
                [](Sample& sample) { DoNotOptimize(wire::portable_icrc(sample.packet)); });
    add_by_size("crc/chosen",
                [](Sample& sample) { DoNotOptimize(wire::compute_icrc(sample.packet)); });
}

void add_fused() {
    for (const CrcKernel& kernel : crc_kernels()) {
        if (kernel.copy_and_crc) {
            add_by_size("fused/" + kernel.name, [kernel](Sample& sample) {
                DoNotOptimize(
                    kernel.copy_and_crc(sample.packet, sample.payload, sample.source.data()));
            });
        }
    }
    add_by_size("fused/chosen", [](Sample& sample) {
        wire::fill_and_seal(sample.frame, sample.payload, sample.source.data());
    });
}

void time_writing(benchmark::State& state) {
    repeat(state, kLargestPayload, [](Sample& sample) { sample.write_headers(); });
}

void time_parsing(benchmark::State& state) {
    repeat(state, kLargestPayload, [&state](const Sample& sample) {
        wire::Frame frame;
        if (frame.parse(sample.frame) != wire::ParseResult::kOk) {
            state.SkipWithError("the frame is not sound");
            return;
        }
        DoNotOptimize(frame.destination_qp());
        DoNotOptimize(frame.psn());
        DoNotOptimize(frame.reth());
    });
}

}  // namespace
}  // namespace programs

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape)
    benchmark::Initialize(&count, arguments);
    if (benchmark::ReportUnrecognizedArguments(count, arguments)) {
        return 1;
    }
    programs::add_copies();
    programs::add_crcs();
    programs::add_fused();
    benchmark::RegisterBenchmark("headers/write", programs::time_writing);
    benchmark::RegisterBenchmark("headers/parse", programs::time_parsing);
    benchmark::RunSpecifiedBenchmarks();
    benchmark::Shutdown();
}
