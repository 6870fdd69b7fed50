// The congestion controllers by name, and their settings.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cc/controller.h"

namespace ronic::cc {

struct Config {
    std::string controller = "none";

    struct Fixed {
        BitRate rate;               // Of each QP; zero is no limit.
        uint64_t window_bytes = 0;  // Zero is no limit.
    } fixed;

    // The least time between two CNPs of one QP. The default is mlx5's min_time_between_cnps.
    Nanos cnp_interval = std::chrono::microseconds(4);
};

std::vector<std::string> controller_names();

// Null for "none", so that an uncontrolled connection pays nothing. An unknown name throws.
std::unique_ptr<Controller> make_controller(const Config& config);

std::unique_ptr<Controller> make_fixed(const Config& config);

}  // namespace ronic::cc
