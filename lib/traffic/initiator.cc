#include "traffic/initiator.h"

#include "base/check.h"
#include "traffic/pattern.h"

namespace ronic::traffic {
namespace {

using namespace std::chrono_literals;

// Any other wr_id is the index of a slot.
constexpr uint64_t kTallyQuestion = UINT64_MAX;
constexpr uint32_t kTallyWords = sizeof(Tally) / sizeof(uint64_t);
constexpr Nanos kQuestionPause = 1ms;
constexpr Nanos kVerdictPatience = 10s;

ibv_wr_opcode opcode_of(const Shape& shape) {
    switch (shape.operation) {
        case Operation::kSend:
            return shape.verify ? IBV_WR_SEND_WITH_IMM : IBV_WR_SEND;
        case Operation::kWrite:
            return shape.verify ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_RDMA_WRITE;
        case Operation::kRead:
            return IBV_WR_RDMA_READ;
        case Operation::kFetchAdd:
            return IBV_WR_ATOMIC_FETCH_AND_ADD;
        case Operation::kCompareSwap:
            break;
    }
    return IBV_WR_ATOMIC_CMP_AND_SWP;
}

hostif::SendWqe& begin_wqe(hostif::SendPoster& poster, uint64_t id, ibv_wr_opcode opcode,
                           unsigned flags, const hostif::Sge& sge) {
    hostif::SendWqe* wqe = poster.begin(id, opcode, flags);
    invariant(wqe != nullptr, "a send queue has room for all of its slots");
    poster.set_sges(*wqe, {&sge, 1});
    return *wqe;
}

uint64_t word_at(std::span<const std::byte> bytes, size_t offset) {
    uint64_t word = 0;
    std::memcpy(&word, &bytes[offset], sizeof word);
    return word;
}

}  // namespace

Initiator::Initiator(nic::Nic& nic, Settings settings, std::function<void()> on_completion)
    : settings_(std::move(settings)),
      shape_(settings_.shape()),
      opcode_(opcode_of(shape_)),
      endpoint_(nic, layout(shape_), std::move(on_completion)),
      slots_(shape_.outstanding()) {
    for (Slot& slot : slots_) {
        slot.qp = index_of(slot) % shape_.qps;
    }
    // Pages that were never written are all one page of zeros, which is too quick to copy from.
    if (!shape_.verify) {
        fill(endpoint_.buffer(), Random(shape_.seed));
    }
}

Layout Initiator::layout(const Shape& shape) {
    return {.qps = shape.qps,
            .sends = std::max(shape.depth, kTallyWords),
            .buffer_bytes = shape.initiator_bytes()};
}

size_t Initiator::bytes_needed(const Shape& shape) {
    return layout(shape).bytes() + (shape.outstanding() * sizeof(Slot));
}

void Initiator::aim_at(const Window& target, const Tally* local_tally) {
    target_ = target;
    local_tally_ = local_tally;
}

void Initiator::start(Instant now) {
    report_ = {.state = State::kRunning};
    verdict_at_start_ = verdict();
    drained_.reset();
    begin_ = now + settings_.delay;
    end_ = settings_.duration == Nanos::zero() ? kNever : begin_ + settings_.duration;
    for (Slot& slot : slots_) {
        slot.wanted = begin_;
        slot.unlink();
        free_.push_back(slot);
    }
    // Apart, so that a change of rate leaves the sizes as they were.
    Random seeds(settings_.seed);
    size_random_ = Random(seeds.next());
    arrival_random_ = Random(seeds.next());
    next_arrival_ = begin_;
    arrival_fraction_ = 0;
    draw_arrival();
}

void Initiator::stop(Instant now) {
    if (report_.state == State::kRunning) {
        report_.lag = lag(now);
        report_.state = State::kStopping;
    }
}

bool Initiator::poll(Instant now) {
    bool worked = reap(now);
    if (now >= end_) {
        stop(end_);
    }
    worked |= post(now);
    if (report_.state == State::kStopping && outstanding_ == 0) {
        finish(now);
    }
    return worked;
}

Instant Initiator::next_deadline() const {
    if (report_.state == State::kRunning) {
        return free_.empty() ? end_ : std::min(end_, next_arrival_);
    }
    return report_.state == State::kStopping && outstanding_ == 0 ? next_question_ : kNever;
}

Report Initiator::report(Instant now) const {
    Report report = report_;
    if (report.state != State::kReady) {
        report.elapsed = std::max(drained_.value_or(now) - begin_, Nanos::zero());
    }
    if (report.state == State::kRunning) {
        report.lag = lag(now);
    }
    if (shape_.target_checks()) {
        report.verified = verdict().checked - verdict_at_start_.checked;
        report.mismatches = verdict().mismatches - verdict_at_start_.mismatches;
    }
    return report;
}

bool Initiator::reap(Instant now) {
    const bool checks = shape_.verify && !shape_.target_checks();
    Quota quota;
    while (quota.left()) {
        const hostif::Completion* completion = endpoint_.completions().peek();
        if (completion == nullptr) {
            break;
        }
        on_completion(*completion, now);
        quota.spend(checks ? completion->byte_length : 0);
        endpoint_.completions().pop();
    }
    return quota.used();
}

void Initiator::on_completion(const hostif::Completion& completion, Instant now) {
    --outstanding_;
    if (completion.status != IBV_WC_SUCCESS) {
        report_.note_error(static_cast<ibv_wc_status>(completion.status), completion.qp_number);
        stop(now);
        return;
    }
    if (completion.wr_id == kTallyQuestion) {
        if (outstanding_ == 0) {
            remote_verdict_ = {word_at(endpoint_.buffer(), offsetof(Tally, checked)),
                               word_at(endpoint_.buffer(), offsetof(Tally, mismatches))};
            next_question_ = now + kQuestionPause;
        }
        return;
    }
    Slot& slot = slots_[completion.wr_id];
    ++report_.messages;
    report_.bytes += slot.size;
    report_.latency.add(now - slot.wanted);
    if (shape_.verify && !shape_.target_checks()) {
        ++report_.verified;
        report_.mismatches += intact(slot) ? 0 : 1;
    }
    if (settings_.on_message) {
        settings_.on_message({slot.qp, slot.size, slot.wanted, now});
    }
    slot.wanted = now;
    free_.push_back(slot);
}

// Each atomic moves its QP's word on by one, so it must have found its own sequence number there.
bool Initiator::intact(const Slot& slot) const {
    if (is_atomic(shape_.operation)) {
        return word_at(bytes_of(slot), 0) == slot.sequence;
    }
    Random pattern = pattern_of(shape_.seed, 0, 0);
    for (uint32_t word = 0; word < Shape::read_start(slot.sequence); ++word) {
        pattern.next();
    }
    return matches(bytes_of(slot), pattern);
}

// An arrival that finds no free slot stays next_arrival_, so a backlog takes no memory.
bool Initiator::post(Instant now) {
    Quota quota;
    const auto may_post = [&] {
        return report_.state == State::kRunning && quota.left() && !free_.empty() &&
               next_arrival_ <= now;
    };
    while (may_post()) {
        Slot& slot = free_.pop_front();
        if (settings_.rate != 0) {
            slot.wanted = next_arrival_;
            draw_arrival();
        }
        stage_message(slot);
        quota.spend(shape_.verify ? slot.size : 0);
        if (++report_.posted == settings_.count) {
            report_.state = State::kStopping;
        }
        // A run of messages for one QP rings its doorbell once.
        if (!may_post() || free_.front().qp != slot.qp) {
            endpoint_.queue(slot.qp).sends.commit();
        }
    }
    return quota.used();
}

void Initiator::stage_message(Slot& slot) {
    Endpoint::Queue& queue = endpoint_.queue(slot.qp);
    slot.sequence = queue.sequence++;
    slot.size = is_atomic(shape_.operation) ? kAtomicBytes : settings_.sizes.draw(size_random_);
    if (shape_.verify) {
        prepare_buffer(slot);
    }
    const uint32_t index = index_of(slot);
    hostif::SendWqe& wqe = begin_wqe(queue.sends, index, opcode_, IBV_SEND_SIGNALED,
                                     endpoint_.sge(shape_.initiator_offset(index), slot.size));
    // Each opcode ignores the fields that are not its own.
    wqe.immediate = slot.size;
    wqe.rkey = target_.key;
    wqe.remote_address = target_.address + shape_.target_offset(slot.qp, slot.sequence);
    wqe.compare_or_add = shape_.operation == Operation::kFetchAdd ? 1 : slot.sequence;
    wqe.swap = shape_.operation == Operation::kCompareSwap ? slot.sequence + 1 : 0;
    ++outstanding_;
}

// What a READ or an atomic fails to overwrite must not be right by being left over.
void Initiator::prepare_buffer(const Slot& slot) {
    if (shape_.target_checks()) {
        fill(bytes_of(slot), pattern_of(shape_.seed, slot.qp, slot.sequence));
    } else {
        std::ranges::fill(bytes_of(slot), std::byte{0xff});
    }
}

void Initiator::draw_arrival() {
    if (settings_.rate == 0) {
        return;
    }
    const double gap = -std::log1p(-arrival_random_.fraction()) * std::nano::den / settings_.rate;
    double whole = 0;
    arrival_fraction_ = std::modf(arrival_fraction_ + gap, &whole);
    next_arrival_ += Nanos(static_cast<int64_t>(whole));
}

Nanos Initiator::lag(Instant now) const {
    return settings_.rate == 0 ? Nanos::zero() : std::max(now - next_arrival_, Nanos::zero());
}

// A run is over once the target has checked all that it was sent.
void Initiator::finish(Instant now) {
    if (!drained_) {
        drained_ = now;
        next_question_ = now;
    }
    const uint64_t checked = verdict().checked - verdict_at_start_.checked;
    if (report_.errors != 0) {
        report_.state = State::kFailed;
    } else if (!shape_.target_checks() || checked == report_.messages) {
        report_.state = State::kDone;
    } else if (now - *drained_ > kVerdictPatience) {
        report_.note_error(IBV_WC_RESP_TIMEOUT_ERR, endpoint_.queue(0).number);
        report_.state = State::kFailed;
    } else if (local_tally_ != nullptr) {
        next_question_ = now + kQuestionPause;
    } else if (now >= next_question_) {
        ask_for_tally();
    }
}

// Adding zero reads a word whole while the target writes it, which a READ does not promise.
void Initiator::ask_for_tally() {
    hostif::SendPoster& poster = endpoint_.queue(0).sends;
    for (size_t offset = 0; offset < sizeof(Tally); offset += kAtomicBytes) {
        hostif::SendWqe& wqe = begin_wqe(poster, kTallyQuestion, IBV_WR_ATOMIC_FETCH_AND_ADD,
                                         IBV_SEND_SIGNALED, endpoint_.sge(offset, kAtomicBytes));
        wqe.rkey = target_.key;
        wqe.remote_address = target_.address + offset;
        ++outstanding_;
    }
    poster.commit();
}

Initiator::Verdict Initiator::verdict() const {
    return local_tally_ == nullptr ? remote_verdict_
                                   : Verdict{local_tally_->checked, local_tally_->mismatches};
}

std::span<std::byte> Initiator::bytes_of(const Slot& slot) const {
    return endpoint_.buffer().subspan(shape_.initiator_offset(index_of(slot)), slot.size);
}

}  // namespace ronic::traffic
