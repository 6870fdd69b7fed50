// The two roles that each end plays at once during a round. Neither ever blocks.
#pragma once

#include <cstddef>

#include "byte_checker/connection.h"
#include "byte_checker/inspector.h"
#include "byte_checker/planner.h"

namespace programs {

// What the roles of one end share.
struct Round {
    Side side;
    const Planner& planner;
    const Connection& connection;
    const Inspector& inspector;
};

// Keeps the send queue full, and checks its completions and what READs and atomics fetch.
class Requester {
public:
    explicit Requester(const Round& round);

    // Returns whether anything happened.
    bool step();
    bool done() const { return completed_ == operations_.size(); }
    size_t completed() const { return completed_; }

private:
    bool post_next_chain();
    void handle_completion(const ibv_wc& completion);

    const Round& round_;
    const Operations& operations_;
    size_t posted_ = 0;
    size_t completed_ = 0;
};

// Follows the peer's operations in order, and checks each at the first moment at which a program
// may rely on it: its receive completes, or the last byte of a plain WRITE changes.
class Responder {
public:
    // Posts all of the round's receives, so that no transport has to wait for one.
    Responder(const Round& round, bool ordered_writes);

    // Returns whether anything happened.
    bool step();
    bool done() const { return arrived_ == operations_.size(); }
    size_t arrived() const { return arrived_; }

private:
    // Each returns whether the operation is dealt with.
    bool check_receive(const Operation& operation) const;
    bool check_write(const Operation& operation) const;

    const Round& round_;
    Side requester_;
    const Operations& operations_;
    bool ordered_writes_;
    size_t arrived_ = 0;
};

}  // namespace programs
