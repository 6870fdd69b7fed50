#include "test/verbs/memory_fixture.h"

namespace ronic::verbs {
namespace {

class Reading : public testing::TestWithParam<MapReader::Method> {};

TEST_P(Reading, DescribesEachAreaOfARange) {
    Pool pool;
    const Pool::Space space(pool, 4 * kPage);
    const Buffer buffer(5);
    raw::protect(buffer.pages(0, 1), PROT_NONE);
    raw::unmap(buffer.pages(3, 1));
    raw::map(buffer.pages(4, 1), PROT_READ, MAP_SHARED | MAP_FIXED, pool.file(), 2 * kPage);

    MapReader reader(buffer.pages(2, 3), GetParam());
    EXPECT_EQ(reader.next(), (Area{buffer.pages(1, 2), raw::kReadWrite, true}));
    EXPECT_EQ(reader.adjacent_below(), (Area{buffer.pages(0, 1), PROT_NONE, true}));
    EXPECT_EQ(reader.next(), (Area{buffer.pages(4, 1), PROT_READ, false, pool.id(), 2 * kPage}));
    EXPECT_EQ(reader.adjacent_below(), std::nullopt);
    EXPECT_EQ(reader.next(), std::nullopt);
    EXPECT_EQ(reader.error(), 0);
}

TEST_P(Reading, DoesNotTakeTheMainStackForPlainMemory) {
    MapReader reader(Range::of(__builtin_frame_address(0), 1), GetParam());
    EXPECT_FALSE(reader.next().value().plain);
}

INSTANTIATE_TEST_SUITE_P(Methods, Reading,
                         testing::Values(MapReader::Method::kQuery, MapReader::Method::kText));

}  // namespace
}  // namespace ronic::verbs
