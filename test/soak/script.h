// Draws the operations of a flow, and the memory that they use.
#pragma once

#include "test/nic/fixture/ledger.h"
#include "test/soak/dice.h"
#include "test/soak/operation.h"

namespace ronic::soak {

inline constexpr uint32_t kMostPackets = 5;

struct Shape {
    ibv_qp_type type = IBV_QPT_RC;  // Of the sender's QP.
    uint32_t mtu = 0;
    size_t operations = 0;
    std::optional<ibv_mw_type> window;  // If there is one, the peer's memory is reached through it.

    bool reliable() const { return type == IBV_QPT_RC || type == IBV_QPT_XRC_SEND; }
};

// Each operation has places of its own, with gaps between them, so that the effect of each is known
// whichever others fail. All atomics share one word, so one that is repeated or out of turn shows.
class Script {
public:
    static constexpr size_t kCounterOffset = 0;
    // So many bytes at the end of the target lie outside any window.
    static constexpr size_t kUnwindowed = 64;

    // The last so many are held back for an idle network. Unless the flow is reliable, they start
    // with a short SEND, which nothing then has a reason to drop.
    static constexpr size_t kClosing = 2;

    Script(const Shape& shape, test::Program& sender, test::Program& receiver, Dice& dice);

    // Gives every operation the key of the target, or of its window.
    void aim(uint32_t remote_key);

    std::vector<Operation> operations;
    test::Ledger source;   // The sender's, which the NIC only reads.
    test::Ledger results;  // The sender's, for what is fetched.
    test::Ledger target;   // The receiver's.

private:
    void fill(Operation& operation, Dice& dice);
    void fill_atomic(Operation& operation, Dice& dice);

    uint64_t counter_;
};

}  // namespace ronic::soak
