// A scatter or gather list as one range of bytes. Keys are checked at every use, so a region that
// is deregistered under a message is not touched again.
#pragma once

#include <string>

#include "transport/core.h"

namespace ronic::transport {

// A failed check, with what was asked.
struct Denied {
    memory::Denial reason = memory::Denial::kNone;
    memory::Access access;

    explicit operator bool() const { return reason != memory::Denial::kNone; }
    std::string describe(const memory::KeyTable& keys) const;
};

// For a copy that failed although its key was good.
inline constexpr const char* kUnreachable = "the registered memory is no longer mapped";

class SgeList {
public:
    SgeList(Core& core, memory::Domain domain, std::span<const hostif::Sge> sges)
        : core_(core), domain_(domain), sges_(sges) {}

    Denied check(uint64_t length, uint32_t rights) const {
        return walk(0, length, rights, [](memory::Target, size_t, size_t) {});
    }

    // The range must lie within the list. The copies are complete after the next Dma::flush().
    Denied gather(uint64_t offset, const wire::FrameWriter& frame) const {
        const wire::Bytes payload = frame.payload();
        return walk(offset, payload.size(), 0, [&](memory::Target from, size_t at, size_t size) {
            if (size == payload.size()) {
                core_.outbox.fill(frame, core_.dma, from);
            } else {
                core_.dma.read(from, payload.subspan(at, size));
            }
        });
    }

    Denied scatter(uint64_t offset, wire::ConstBytes data, bool ends_message) const {
        const auto place = [&](memory::Target to, size_t at, size_t size) {
            if (ends_message && at + size == data.size()) {
                core_.dma.write_last(to, data.subspan(at, size));
            } else {
                core_.dma.write(to, data.subspan(at, size));
            }
        };
        return walk(offset, data.size(), IBV_ACCESS_LOCAL_WRITE, place);
    }

    // Unchecked. Past the end of the list there is none.
    cache::Place place_of(uint64_t offset) const {
        for (const hostif::Sge& sge : sges_) {
            if (offset < sge.length) {
                return {sge.lkey, sge.addr + offset};
            }
            offset -= sge.length;
        }
        return {};
    }

private:
    // Calls `visit(target, position in the range, size)` for each SGE's share of the range.
    template <typename Visitor>
    Denied walk(uint64_t offset, size_t length, uint32_t rights, Visitor&& visit) const {
        size_t done = 0;
        for (const hostif::Sge& sge : sges_) {
            if (done == length) {
                break;
            }
            if (offset >= sge.length) {
                offset -= sge.length;
                continue;
            }
            const size_t size = std::min<size_t>(sge.length - offset, length - done);
            const memory::Access access{sge.lkey, sge.addr + offset, size, rights};
            memory::Target target;
            const memory::Denial denial = core_.keys.check(domain_, access, target);
            if (denial != memory::Denial::kNone) {
                return {denial, access};
            }
            visit(target, done, size);
            done += size;
            offset = 0;
        }
        return {};
    }

    Core& core_;
    memory::Domain domain_;
    std::span<const hostif::Sge> sges_;
};

}  // namespace ronic::transport
