#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

#include <thread>

#include "drivers/verbs/memory/fork_snapshot.h"
#include "test/verbs/memory_fixture.h"

namespace ronic::verbs {
namespace {

using Swapping = MemoryTest;

// As Docker's default profile does.
void forbid_userfaultfd() {
    auto program = std::to_array<sock_filter>({
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_userfaultfd, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    });
    const sock_fprog filter{program.size(), program.data()};
    checked(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "prctl");
    checked(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), "seccomp");
}

TEST_F(Swapping, LosesNoWriteOfAnotherThread) {
    constexpr size_t kPages = 16;
    const Buffer buffer(kPages, 0);
    const auto counter = [&](size_t page) -> volatile uint64_t& {
        return *reinterpret_cast<uint64_t*>(buffer.page(page));
    };
    uint64_t rounds = 0;
    std::jthread writer([&](const std::stop_token& stop) {
        for (; !stop.stop_requested(); ++rounds) {
            for (size_t page = 0; page < kPages; ++page) {
                counter(page) = counter(page) + 1;
            }
        }
    });
    if (!Freezer().prepare()) {
        GTEST_SKIP() << "userfaultfd is not available";
    }
    for (int i = 0; i < 1000; ++i) {
        ASSERT_EQ(direct_bytes(*add(buffer.range())), kPages * kPage);
        ASSERT_TRUE(is_private(buffer.range()));
    }
    writer = {};
    for (size_t page = 0; page < kPages; ++page) {
        EXPECT_EQ(uint64_t{counter(page)}, rounds);
    }
    EXPECT_EQ(areas_in(buffer.range()).size(), 1U);
}

TEST_F(Swapping, WithoutUserfaultfdHappensOnlyWhileThereIsOneThread) {
    const Buffer early(2);
    const Buffer late(2);
    Mr mr = add(early.range());
    std::thread([&] {
        forbid_userfaultfd();
        EXPECT_EQ(direct_bytes(*add(late.range())), 0U);
        mr.reset();
    }).join();
    EXPECT_FALSE(is_private(early.range()));
    EXPECT_TRUE(is_filled(early.range(), 'a'));

    // A thread that has been joined is counted for a moment longer.
    while (direct_bytes(*add(late.range())) == 0) {
        std::this_thread::yield();
    }
    add(early.range());
    EXPECT_TRUE(is_private(early.range()));
}

TEST_F(Swapping, GivesAForkedChildTheBytesOfThatMoment) {
    const Buffer buffer(4);
    const Mr mr = add(buffer.range());
    const Descriptor parent_wrote(checked(eventfd(0, 0), "eventfd"));
    ForkSnapshot snapshot;
    snapshot.take(registry);
    const pid_t child = checked(fork(), "fork");
    if (child == 0) {
        eventfd_t ignored = 0;
        eventfd_read(parent_wrote.get(), &ignored);
        const bool exact = snapshot.adopt() && is_filled(buffer.range(), 'a');
        registry.leave_to_parent();
        *buffer.page(0) = 'c';
        _exit(exact && is_private(buffer.range()) ? 0 : 1);
    }
    snapshot.discard();
    *buffer.page(1) = 'p';
    nic_write(mr, buffer.page(2), 'n');
    signal_event(parent_wrote.get());
    EXPECT_TRUE(exits_cleanly(child));
    EXPECT_EQ((std::string{*buffer.page(0), *buffer.page(1), *buffer.page(2)}), "apn");
    EXPECT_EQ(nic_read(mr, buffer.page(1)), 'p');
}

TEST_F(Swapping, KeepsAStaleMrAwayFromTheAddressesNewOwner) {
    const Buffer buffer(4);
    Mr stale = add(buffer.range());
    buffer.map_afresh('b');
    const Mr fresh = add(buffer.pages(0, 2));
    nic_write(stale, buffer.page(0), 's');
    nic_write(stale, buffer.page(3), 's');
    stale.reset();
    EXPECT_TRUE(is_filled(buffer.range(), 'b'));
    nic_write(fresh, buffer.page(0), 'f');
    EXPECT_EQ(*buffer.page(0), 'f');
    EXPECT_EQ(pool_bytes(), 2 * kPage);
}

TEST_F(Swapping, RestoresOnlyWhatIsStillMapped) {
    const Buffer buffer(3);
    Mr mr = add(buffer.range());
    raw::unmap(buffer.pages(1, 1));
    mr.reset();
    EXPECT_TRUE(areas_in(buffer.pages(1, 1)).empty());
    EXPECT_TRUE(is_filled(buffer.pages(0, 1), 'a') && is_filled(buffer.pages(2, 1), 'a'));
    EXPECT_EQ(pool_bytes(), 0U);
}

TEST_F(Swapping, RestoresPagesThatMovedUnseen) {
    const Buffer buffer(3);
    const Buffer elsewhere(1, 'e');
    Mr mr = add(buffer.range());
    ASSERT_EQ(raw::remap(buffer.pages(2, 1), MREMAP_FIXED, elsewhere.range().begin),
              elsewhere.range());
    mr.reset();
    EXPECT_TRUE(is_private(elsewhere.range()));
    EXPECT_TRUE(is_filled(elsewhere.range(), 'a'));
    EXPECT_EQ(pool_bytes(), 0U);
}

// A registration cache rounds outwards, and so takes in the allocator's header.
TEST_F(Swapping, SurvivesReallocOfAWhollySwappedChunk) {
    constexpr size_t kSize = size_t{40} << 20;  // Above the highest threshold for mmap.
    void* chunk = std::malloc(kSize);
    std::memset(chunk, 'a', kSize);
    Mr mr = add(Range::of(chunk, malloc_usable_size(chunk)).outer_pages());
    ASSERT_GE(direct_bytes(*mr), kSize);
    const std::unique_ptr<char, decltype(&std::free)> grown(
        static_cast<char*>(std::realloc(chunk, 2 * kSize)), std::free);
    std::memset(grown.get() + kSize, 'b', kSize);
    mr.reset();
    EXPECT_TRUE(is_filled(Range::of(grown.get(), kSize), 'a'));
    EXPECT_TRUE(is_filled(Range::of(grown.get() + kSize, kSize), 'b'));
}

}  // namespace
}  // namespace ronic::verbs
