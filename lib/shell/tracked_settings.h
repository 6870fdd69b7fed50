// The live settings, with the configuration that they would now be read from. Whoever changes a
// key for a while needs that to put it back. Any thread may call it.
#pragma once

#include "config/load.h"
#include "shell/live_settings.h"

namespace ronic::shell {

class TrackedSettings {
public:
    explicit TrackedSettings(const Daemon& daemon) : live_(daemon), in_force_(daemon.settings) {}

    // As LiveSettings::change.
    void change(const std::vector<std::string>& assignments) {
        const std::scoped_lock lock(mutex_);
        config::Settings wanted = config::changed(in_force_, assignments);
        live_.change(assignments);
        in_force_ = std::move(wanted);
    }

    config::Settings in_force() const {
        const std::scoped_lock lock(mutex_);
        return in_force_;
    }

    const LiveSettings& live() const { return live_; }

private:
    mutable std::mutex mutex_;
    LiveSettings live_;
    config::Settings in_force_;
};

}  // namespace ronic::shell
