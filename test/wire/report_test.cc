// A selective ACK's report, through a whole frame.
#include "wire/report.h"

#include <gtest/gtest.h>

#include <vector>

#include "wire/frame.h"
#include "wire/frame_writer.h"

namespace ronic::wire {
namespace {

std::vector<std::byte> frame_ending_in(ConstBytes report, bool selective = true,
                                       Operation operation = Operation::kAcknowledge) {
    // IPv6 under a tag leaves the least room for the offsets that a Frame keeps in one byte.
    const Path path{.vlan_tag = 5};
    std::vector<std::byte> bytes(report.size() + kMaxFrameOverhead);
    FrameWriter writer(bytes.data(), Route(path), {make_opcode(Service::kRc, operation)},
                       report.size());
    std::ranges::copy(report, writer.payload().begin());
    if (selective) {
        writer.set_selective();
    }
    bytes.resize(writer.frame().size());
    return bytes;
}

TEST(Report, ReadsAsItWasWrittenAndIsNoPayload) {
    const std::vector<uint32_t> early = {1, 7, 8, 33, kSelectiveWindow - 1};
    ReportWriter writer({3, 0xabcdef}, {15, 0x123456});
    for (const uint32_t distance : early) {
        writer.add_early(distance);
    }
    const std::vector<std::byte> bytes = frame_ending_in(writer.bytes());
    Frame frame;
    ASSERT_EQ(frame.parse(bytes), ParseResult::kOk);
    EXPECT_TRUE(frame.payload().empty());
    EXPECT_EQ(frame.size(), bytes.size());

    const Report report(frame.report());
    std::vector<uint32_t> found;
    report.for_each_early([&](uint32_t distance) { found.push_back(distance); });
    EXPECT_EQ(found, early);
    EXPECT_EQ(report.duplicates().count, 3);
    EXPECT_EQ(report.duplicates().psn, 0xabcdefU);
    EXPECT_EQ(report.echo().attempt, 15);
    EXPECT_EQ(report.echo().psn, 0x123456U);
}

TEST(Report, WithNothingToTellIsLeftOut) {
    EXPECT_TRUE(ReportWriter({}, {}).bytes().empty());
}

TEST(Report, OfAnotherSizeOrInAnotherFrameIsMalformed) {
    const std::vector<std::byte> zeros(kMaxReportSize + 4);
    const auto result = [&](size_t size, auto... rest) {
        return Frame().parse(frame_ending_in(std::span(zeros).first(size), rest...));
    };
    EXPECT_EQ(result(kLeastReportSize), ParseResult::kOk);
    EXPECT_EQ(result(kLeastReportSize - 4), ParseResult::kMalformed);
    EXPECT_EQ(result(kLeastReportSize + 1), ParseResult::kMalformed);
    EXPECT_EQ(result(kMaxReportSize + 4), ParseResult::kMalformed);
    EXPECT_EQ(result(kLeastReportSize, false), ParseResult::kMalformed);
    EXPECT_EQ(result(kLeastReportSize, true, Operation::kReadRequest), ParseResult::kMalformed);
}

}  // namespace
}  // namespace ronic::wire
