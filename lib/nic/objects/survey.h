// What a NIC's programs hold at this moment. Any thread but a stage's may ask. The stages are held
// up for a few objects at a time, so a long list is not of one instant.
#pragma once

#include "nic/nic.h"
#include "transport/qp_status.h"

namespace ronic::nic {

struct ClientSurvey {
    transport::Owner owner;
    size_t qps = 0;
    size_t cqs = 0;
    size_t mrs = 0;
};

struct QpSurvey {
    transport::Owner owner;
    transport::QpStatus status;
    uint8_t priority = 0;
    uint32_t shard = 0;
};

struct CqSurvey {
    transport::Owner owner;
    uint32_t number = 0;
    transport::CompletionQueue::Status status;
};

struct MrSurvey {
    transport::Owner owner;
    uint32_t key = 0;
    uint64_t iova = 0;
    uint64_t length = 0;
    uint32_t access = 0;  // ibv_access_flags
    uint32_t domain = 0;
    uint64_t direct_bytes = 0;
};

struct QpChoice {
    std::optional<uint32_t> number;  // Only that one.
    size_t most = SIZE_MAX;
};

// By client, oldest first, and then by number.
std::vector<ClientSurvey> survey_clients(const Nic& nic);
std::vector<QpSurvey> survey_qps(const Nic& nic, const QpChoice& choice = {});
std::vector<CqSurvey> survey_cqs(const Nic& nic);
std::vector<MrSurvey> survey_mrs(const Nic& nic);

CounterValues named(const transport::QpCounters& counters);

}  // namespace ronic::nic
