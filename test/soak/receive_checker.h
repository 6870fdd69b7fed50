// Checks that each receive of a flow holds one whole message: on a reliable one, the next.
#pragma once

#include "test/soak/inbox.h"
#include "test/soak/script.h"

namespace ronic::soak {

class ReceiveChecker {
public:
    ReceiveChecker(const Shape& shape, Script& script) : shape_(shape), script_(script) {}

    // Of a successful completion. `offset` is where its buffer lies in `buffers`.
    void check(const ibv_wc& completion, test::Ledger& buffers, size_t offset, size_t posted);

    // The operation after the latest that has been received.
    size_t reached() const { return reached_; }

private:
    const Operation& identify(const ibv_wc& completion, size_t posted) const;

    const Shape& shape_;
    Script& script_;
    size_t reached_ = 0;
};

}  // namespace ronic::soak
