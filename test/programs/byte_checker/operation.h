// One work request as both ends know it, and what each verb implies.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <string>
#include <vector>

namespace programs {

enum class Verb { kSend, kSendImm, kWrite, kWriteImm, kRead, kFetchAdd, kCompareSwap };

struct VerbTraits {
    const char* name;
    ibv_wr_opcode opcode;
    ibv_wc_opcode completion;
    bool takes_receive = false;  // Completes a receive at the responder.
    bool uses_rkey = false;      // Names one range of the responder's memory.
    bool fetches = false;        // Data flows to the requester.
    bool has_immediate = false;
    bool atomic = false;
};

const VerbTraits& traits_of(Verb verb);

// A range of one end's memory.
struct Piece {
    uint32_t offset;
    uint32_t length;
};

using Pieces = std::vector<Piece>;

struct Operation {
    Verb verb = Verb::kSend;
    uint32_t length = 0;
    Pieces local;   // At the requester.
    Pieces remote;  // At the responder: the RDMA range, or a receive that may be longer.
    bool signalled = true;
    bool fenced = false;
    bool inlined = false;
    bool ends_chain = true;  // The last of the requests that one ibv_post_send is given.
    uint32_t immediate = 0;
    uint64_t compare_or_add = 0;
    uint64_t swap = 0;

    const VerbTraits& traits() const { return traits_of(verb); }
};

using Operations = std::vector<Operation>;

// For example "operation 12 (WRITE of 4097 bytes, fenced)".
std::string describe(const Operations& operations, size_t index);

}  // namespace programs
