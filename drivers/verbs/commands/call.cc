#include "drivers/verbs/commands/call.h"

namespace ronic::verbs {

// A plain command counts in words of four bytes and begins with its response's address. An extended
// one counts in words of eight, and has the address in a second header.
Call::Call(std::span<const std::byte> bytes) {
    const auto header = read<ib_uverbs_cmd_hdr>(bytes);
    command_ = header.command;
    request_ = bytes.subspan(sizeof header);
    if ((command_ & IB_USER_VERBS_CMD_FLAG_EXTENDED) != 0) {
        const auto extension = read<ib_uverbs_ex_cmd_hdr>(request_);
        const size_t words = header.out_words + extension.provider_out_words;
        request_ = request_.subspan(sizeof extension);
        response_ = {reinterpret_cast<std::byte*>(extension.response), words * sizeof(uint64_t)};
    } else if (header.out_words != 0) {
        response_ = {reinterpret_cast<std::byte*>(read<uint64_t>(request_)),
                     header.out_words * sizeof(uint32_t)};
    }
    require(response_.empty() || response_.data() != nullptr, EFAULT, "no room for the response");
}

}  // namespace ronic::verbs
