#include <thread>

#include "test/verbs/memory_fixture.h"

namespace ronic::verbs {
namespace {

class Registering : public MemoryTest {
protected:
    int refusal(Range range, bool writable) {
        try {
            add(range, {.writable = writable, .direct = true});
        } catch (const std::system_error& error) {
            return error.code().value();
        }
        return 0;
    }
};

TEST_F(Registering, SharesWholePagesAndLeavesTheEdgesPrivate) {
    const Buffer buffer(5);
    const Mr mr = add({buffer.range().begin + 1, buffer.range().end - 1});
    EXPECT_EQ(direct_bytes(*mr), 3 * kPage);
    EXPECT_TRUE(is_filled(buffer.range(), 'a'));
    EXPECT_TRUE(is_private(buffer.pages(0, 1)) && is_private(buffer.pages(4, 1)));
    nic_write(mr, buffer.page(1), 'n');
    *buffer.page(3) = 'p';
    EXPECT_EQ(*buffer.page(1), 'n');
    EXPECT_EQ(nic_read(mr, buffer.page(3)), 'p');
}

TEST_F(Registering, LeavesNoTraceAfterwards) {
    const Buffer buffer(5);
    Mr mr = add(buffer.pages(1, 3));
    nic_write(mr, buffer.page(2), 'n');
    mr.reset();
    EXPECT_EQ(*buffer.page(2), 'n');
    EXPECT_EQ(areas_in(buffer.range()), std::vector{(Area{buffer.range(), raw::kReadWrite, true})});
    EXPECT_EQ(pool_bytes(), 0U);
    EXPECT_FALSE(filter.may_hold(buffer.range()));
}

TEST_F(Registering, KeepsAProtectionSetMeanwhile) {
    const Buffer buffer(3);
    Mr mr = add(buffer.range());
    raw::protect(buffer.pages(1, 1), PROT_READ);
    mr.reset();
    EXPECT_EQ(areas_in(buffer.pages(1, 1)).at(0), (Area{buffer.pages(1, 1), PROT_READ, true}));
    EXPECT_TRUE(is_filled(buffer.range(), 'a'));
}

TEST_F(Registering, MakesOneExtentOfSeveralSegments) {
    const size_t pages = (Segment::kMaxSize / kPage) + 2;
    const Buffer buffer(pages);
    Mr mr = add(buffer.range());
    EXPECT_EQ(mr->extents().size(), 1U);
    nic_write(mr, buffer.page(pages - 1), 'n');
    mr.reset();
    EXPECT_EQ(*buffer.page(pages - 1), 'n');
    EXPECT_EQ(areas_in(buffer.range()).size(), 1U);
}

TEST_F(Registering, RefusesUnmappedOrWronglyProtectedMemory) {
    const Buffer buffer(4);
    raw::protect(buffer.pages(0, 1), PROT_READ);
    raw::protect(buffer.pages(1, 1), PROT_NONE);
    raw::unmap(buffer.pages(3, 1));
    EXPECT_EQ(refusal(buffer.pages(0, 1), false), 0);
    EXPECT_EQ(refusal(buffer.pages(0, 1), true), EFAULT);
    EXPECT_EQ(refusal(buffer.pages(1, 1), false), EFAULT);
    EXPECT_EQ(refusal(Range::of(buffer.page(2), kPage + 1), false), EFAULT);
    EXPECT_EQ(refusal({UINTPTR_MAX - 9, 10}, false), EINVAL);
    EXPECT_EQ(refusal({}, true), 0);
}

TEST_F(Registering, SwapsNothingWhenTheDirectTierIsOff) {
    const Buffer buffer(2);
    const Mr mr = add(buffer.range(), {.writable = true, .direct = false});
    EXPECT_EQ(direct_bytes(*mr), 0U);
    EXPECT_TRUE(is_private(buffer.range()));
}

TEST_F(Registering, LeavesSharedMemoryAlone) {
    const raw::Mapping shared(raw::map({0, kPage}, raw::kReadWrite, MAP_SHARED | MAP_ANONYMOUS));
    EXPECT_EQ(direct_bytes(*add(shared.pages())), 0U);
}

TEST_F(Registering, LeavesStacksAlone) {
    const auto deep_in_stack = [] {
        const auto* frame = static_cast<std::byte*>(__builtin_frame_address(0));
        return Range::of(frame - (16 * kPage), 4 * kPage);
    };
    const Range main_stack = deep_in_stack();
    std::thread([&] {
        const Range thread_stack = deep_in_stack();
        EXPECT_EQ(direct_bytes(*add(thread_stack)), 0U);
        std::thread([&] {
            EXPECT_EQ(direct_bytes(*add(thread_stack)), 0U);
            EXPECT_EQ(direct_bytes(*add(main_stack)), 0U);
        }).join();
    }).join();
}

TEST_F(Registering, LetsOverlappingMrsSharePagesUntilTheLastGoes) {
    const Buffer buffer(6);
    Mr first = add(buffer.pages(0, 4));
    Mr second = add(buffer.pages(2, 4));
    nic_write(first, buffer.page(3), 'x');
    EXPECT_EQ(nic_read(second, buffer.page(3)), 'x');
    first.reset();
    nic_write(second, buffer.page(2), 'y');
    nic_write(second, buffer.page(5), 'z');
    second.reset();
    EXPECT_EQ((std::string{*buffer.page(2), *buffer.page(3), *buffer.page(5)}), "yxz");
    EXPECT_TRUE(is_private(buffer.range()));
    EXPECT_EQ(pool_bytes(), 0U);
}

TEST_F(Registering, DoesNotSwapAPageThatAnotherMrCopiesTo) {
    const Buffer buffer(3);
    const Mr small = add(Range::of(buffer.page(1) + 8, 8));
    const Mr large = add(buffer.range());
    EXPECT_EQ(direct_bytes(*large), 2 * kPage);
    EXPECT_TRUE(is_private(buffer.pages(1, 1)));
}

TEST_F(Registering, DoesNotRestoreAPageThatAnotherMrCopiesTo) {
    const Buffer buffer(3);
    Mr large = add(buffer.range());
    Mr small = add(Range::of(buffer.page(1) + 8, 8));
    large.reset();
    EXPECT_FALSE(is_private(buffer.pages(1, 1)));
    small.reset();
    EXPECT_TRUE(is_private(buffer.range()));
}

TEST_F(Registering, NamesTheLargestExtentsWhenThereAreTooMany) {
    const Buffer buffer(60);
    std::vector<Mr> obstacles;
    for (size_t page = 1; page < 50; page += 2) {
        obstacles.push_back(add(Range::of(buffer.page(page), 1)));
    }
    const Mr mr = add(buffer.range());
    ASSERT_EQ(mr->extents().size(), hostif::kMaxDirectExtents);
    EXPECT_EQ(mr->extents().back().size, 10 * kPage);
    EXPECT_TRUE(std::ranges::is_sorted(mr->extents(), {}, &hostif::DirectExtent::address));
}

TEST_F(Registering, BoundsTheMappingsOfThousandsOfMrs) {
    constexpr size_t kCount = 3 * DirectTier::kMaxSegments;
    const Buffer buffer(2 * kCount);
    std::vector<Mr> mrs(kCount);
    for (size_t i = 0; i < kCount; ++i) {
        mrs[i] = add(buffer.pages(2 * i, 1));
    }
    EXPECT_EQ(direct_bytes(*mrs.front()), kPage);
    EXPECT_LE(areas_in(buffer.range()).size(), 2 * DirectTier::kMaxSegments);
    mrs.clear();
    EXPECT_EQ(areas_in(buffer.range()).size(), 1U);
}

}  // namespace
}  // namespace ronic::verbs
