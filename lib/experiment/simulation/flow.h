// A simulated flow: two connected QPs, and the messages that are posted or waiting to be.
#pragma once

#include "base/fifo.h"
#include "experiment/simulation/host.h"
#include "experiment/simulation/measures.h"
#include "workload/pattern.h"

namespace ronic::experiment {

class Flow {
public:
    struct Message {
        uint64_t bytes = 0;
        Instant wanted{};
    };

    struct Setup {
        workload::FlowSpec spec;
        workload::Operation operation = workload::Operation::kWrite;
        uint8_t ack_timeout = 0;
        uint64_t wr_id = 0;  // Of all its work requests.
    };

    Flow(const Setup& setup, Host& sender, Host& receiver);
    Flow(const Flow&) = delete;
    Flow& operator=(const Flow&) = delete;
    ~Flow();

    const workload::FlowSpec& spec() const { return setup_.spec; }
    const Fifo<Message>& messages() const { return messages_; }
    Delivery delivery() const;
    // Of the end that sends the data. It may be null.
    const cc::Controller* controller() const;

    void post(const Message& message);
    // A work request has succeeded. Returns the message that it was the last of, if any.
    std::optional<Message> on_completion();

private:
    uint32_t longest_piece() const;
    void fill_queue();
    void post_piece(uint32_t bytes);

    Setup setup_;
    Host& sender_;
    Host& receiver_;
    Host::Qp sending_;
    Host::Qp receiving_;

    // A message past the NIC's limit goes in pieces.
    Fifo<Message> messages_;
    size_t posted_messages_ = 0;
    uint64_t posted_bytes_ = 0;     // Of the first message that is not wholly posted.
    uint64_t completed_bytes_ = 0;  // Of the oldest.
    uint32_t outstanding_ = 0;
};

}  // namespace ronic::experiment
