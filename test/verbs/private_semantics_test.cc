#include "drivers/verbs/memory/private_semantics.h"

#include "test/verbs/memory_fixture.h"

namespace ronic::verbs {
namespace {

void* call_mremap(void* start, size_t size, size_t new_size, int flags, void* target) {
    return mremap(start, size, new_size, flags, target);
}

class SwappedPages : public MemoryTest {
protected:
    Range remap(Range from, size_t pages, int flags, void* target = nullptr) {
        void* moved = remap_as_private(filter, call_mremap,
                                       {from.start(), from.size(), pages * kPage, flags, target});
        return moved == MAP_FAILED ? Range{} : Range::of(moved, pages * kPage);
    }
};

TEST_F(SwappedPages, ReadAsZeroOnceDiscarded) {
    for (const int advice : {MADV_DONTNEED, MADV_FREE}) {
        const Buffer buffer(5);
        const Mr mr = add(buffer.pages(1, 3));
        ASSERT_EQ(advise_as_private(filter, madvise, buffer.pages(0, 3), advice), 0);
        EXPECT_TRUE(is_filled(buffer.pages(0, 3), 0));
        EXPECT_TRUE(is_filled(buffer.pages(3, 2), 'a'));
        nic_write(mr, buffer.page(2), 'n');
        EXPECT_EQ(*buffer.page(2), 'n');
    }
}

TEST_F(SwappedPages, DoNotLendTheirTreatmentToASharedMappingInTheirPlace) {
    const Buffer buffer(2);
    const Mr stale = add(buffer.range());
    raw::map(buffer.range(), raw::kReadWrite, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED);
    *buffer.page(0) = 's';
    ASSERT_EQ(advise_as_private(filter, madvise, buffer.range(), MADV_DONTNEED), 0);
    EXPECT_EQ(*buffer.page(0), 's');
}

TEST_F(SwappedPages, MoveWithTheirMappingAndStayRegistered) {
    const Buffer buffer(4);
    const Buffer target(8, 't');
    Mr mr = add(buffer.pages(1, 2));
    ASSERT_EQ(remap(buffer.range(), 8, MREMAP_MAYMOVE | MREMAP_FIXED, target.page(0)),
              target.range());
    EXPECT_TRUE(areas_in(buffer.range()).empty());
    EXPECT_TRUE(is_filled(target.pages(0, 4), 'a') && is_filled(target.pages(4, 4), 0));
    ASSERT_EQ(advise_as_private(filter, madvise, target.pages(1, 1), MADV_DONTNEED), 0);
    nic_write(mr, buffer.page(2), 'n');
    mr.reset();
    EXPECT_EQ((std::string{*target.page(1), *target.page(2)}), (std::string{0, 'n'}));
    EXPECT_TRUE(is_private(target.range()));
}

TEST_F(SwappedPages, GrowIntoZerosAndNotIntoThePool) {
    const Buffer buffer(4);
    const Buffer neighbour(2, 'n');
    const Mr mr = add(buffer.pages(0, 1));
    const Mr next_in_pool = add(neighbour.range());
    EXPECT_TRUE(remap(buffer.pages(0, 1), 2, 0).empty());
    EXPECT_EQ(errno, ENOMEM);
    raw::unmap(buffer.pages(1, 3));
    ASSERT_EQ(remap(buffer.pages(0, 1), 4, 0), buffer.range());
    EXPECT_TRUE(is_filled(buffer.pages(1, 3), 0));
}

TEST_F(SwappedPages, CanGrowAgainAfterTheyAreRestored) {
    const Buffer buffer(2);
    Mr mr = add(buffer.range());
    const Range once = remap(buffer.range(), 4, MREMAP_MAYMOVE);
    ASSERT_FALSE(once.empty());
    buffer.map_afresh('b');
    mr.reset();
    const raw::Mapping twice(remap(once, 64, MREMAP_MAYMOVE));
    ASSERT_FALSE(twice.pages().empty());
    EXPECT_TRUE(is_filled(Range::of(twice.pages().start(), 2 * kPage), 'a'));
}

}  // namespace
}  // namespace ronic::verbs
