#include "cc/controllers.h"

#include "base/registry.h"

namespace ronic::cc {

// A kind's place is its tag on the wire, so a new one goes last.
const std::vector<Kind>& kinds() {
    static const std::vector<Kind> table = {
        Kind{"none"},      //
        fixed_kind(),      //
        dcqcn_kind(),      //
        timely_kind(),     //
        dctcp_kind(),      //
        hpcc_kind(),       //
        rtt_dcqcn_kind(),  //
        drain_kind(),      //
    };
    return table;
}

std::vector<std::string> controller_names() {
    return names_in(kinds());
}

const Kind& kind_named(const std::string& name) {
    return row_named(kinds(), name, "congestion controller");
}

uint8_t tag_of(const Kind& kind) {
    return static_cast<uint8_t>(&kind - kinds().data());
}

SwitchHook switch_hook(uint8_t tag) {
    return tag < kinds().size() ? kinds()[tag].at_switch : nullptr;
}

}  // namespace ronic::cc
