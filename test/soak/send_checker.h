// Checks a sender's completions: once, in order, and with a status that has a cause.
#pragma once

#include <span>

#include "test/soak/operation.h"

namespace ronic::soak {

class SendChecker {
public:
    explicit SendChecker(std::span<const Operation> operations) : operations_(operations) {}

    // While this is so, a reliable QP may run out of retries.
    void allow_timeouts(bool allowed) { timeouts_allowed_ = allowed; }
    // From now on a request may fail in any way.
    void excuse() { excused_ = true; }

    // Returns the operations that are now known to have succeeded.
    std::span<const Operation> check(const ibv_wc& completion, size_t posted);

    size_t completed() const { return completed_; }
    bool failed() const { return failed_; }

private:
    void check_failure(const ibv_wc& completion) const;

    std::span<const Operation> operations_;
    size_t completed_ = 0;
    bool excused_ = false;
    bool timeouts_allowed_ = true;
    bool failed_ = false;
};

}  // namespace ronic::soak
