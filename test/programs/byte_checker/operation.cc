#include "byte_checker/operation.h"

#include <array>

namespace programs {
namespace {

// In the order of Verb.
constexpr std::array<VerbTraits, 7> kTraits = {{
    {.name = "SEND", .opcode = IBV_WR_SEND, .completion = IBV_WC_SEND, .takes_receive = true},
    {.name = "SEND with immediate",
     .opcode = IBV_WR_SEND_WITH_IMM,
     .completion = IBV_WC_SEND,
     .takes_receive = true,
     .has_immediate = true},
    {.name = "WRITE",
     .opcode = IBV_WR_RDMA_WRITE,
     .completion = IBV_WC_RDMA_WRITE,
     .uses_rkey = true},
    {.name = "WRITE with immediate",
     .opcode = IBV_WR_RDMA_WRITE_WITH_IMM,
     .completion = IBV_WC_RDMA_WRITE,
     .takes_receive = true,
     .uses_rkey = true,
     .has_immediate = true},
    {.name = "READ",
     .opcode = IBV_WR_RDMA_READ,
     .completion = IBV_WC_RDMA_READ,
     .uses_rkey = true,
     .fetches = true},
    {.name = "FETCH_ADD",
     .opcode = IBV_WR_ATOMIC_FETCH_AND_ADD,
     .completion = IBV_WC_FETCH_ADD,
     .uses_rkey = true,
     .fetches = true,
     .atomic = true},
    {.name = "COMPARE_SWAP",
     .opcode = IBV_WR_ATOMIC_CMP_AND_SWP,
     .completion = IBV_WC_COMP_SWAP,
     .uses_rkey = true,
     .fetches = true,
     .atomic = true},
}};

}  // namespace

const VerbTraits& traits_of(Verb verb) {
    return kTraits[static_cast<size_t>(verb)];
}

std::string describe(const Operations& operations, size_t index) {
    const Operation& operation = operations[index];
    std::string text = "operation " + std::to_string(index) + " (" + operation.traits().name;
    text += " of " + std::to_string(operation.length) + " bytes";
    text += operation.inlined ? ", inline" : "";
    text += operation.fenced ? ", fenced" : "";
    text += operation.signalled ? ")" : ", unsignalled)";
    return text;
}

}  // namespace programs
