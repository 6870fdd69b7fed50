#include "cc/controllers.h"

#include <array>

#include "base/registry.h"

namespace ronic::cc {
namespace {

struct Row {
    const char* name;
    std::unique_ptr<Controller> (*make)(const Config&);
};

std::unique_ptr<Controller> make_none(const Config& /*config*/) {
    return nullptr;
}

constexpr std::array kControllers = {
    Row{"none", make_none},
    Row{"fixed", make_fixed},
};

}  // namespace

std::vector<std::string> controller_names() {
    return names_in(kControllers);
}

std::unique_ptr<Controller> make_controller(const Config& config) {
    return row_named(kControllers, config.controller, "congestion controller").make(config);
}

}  // namespace ronic::cc
