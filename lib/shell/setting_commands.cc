// The commands that show the settings and change them under traffic.
#include <fmt/format.h>

#include <mutex>

#include "config/listing.h"
#include "config/load.h"
#include "nic/pipeline.h"
#include "shell/commands.h"

namespace ronic::shell {
namespace {

// A section of a NIC's keys that can change while it runs.
struct LiveSection {
    std::string_view name;
    void (*apply)(nic::Nic& nic, const nic::Config& wanted);
};

void apply_scheduler(nic::Nic& nic, const nic::Config& wanted) {
    // The channels and the pool were sized for the number at the start.
    if (wanted.scheduler.credits > nic.config().scheduler.credits) {
        throw std::runtime_error(fmt::format(
            "scheduler.credit_packets cannot rise above the {} that {} started with",
            nic.config().scheduler.credits, wanted.name));
    }
    nic.pipeline().at_scheduler([&](nic::SchedulerStage& stage) { stage.reconfigure(wanted.scheduler); });
}

void apply_transport(nic::Nic& nic, const nic::Config& wanted) {
    nic.pipeline().at_transport([&](transport::Engine& engine) { engine.reconfigure(wanted.transport); });
}

constexpr std::array kLiveSections = {
    LiveSection{"scheduler", apply_scheduler},
    LiveSection{"congestion", apply_transport},
    LiveSection{"transport", apply_transport},
};

struct Change {
    size_t nic = 0;
    const LiveSection* section = nullptr;

    bool operator==(const Change&) const = default;
};

const LiveSection* section_of(std::string_view key) {
    const auto* found = std::ranges::find(kLiveSections, key.substr(0, key.find('.')), &LiveSection::name);
    return found != kLiveSections.end() ? found : nullptr;
}

[[noreturn]] void refuse_fixed(std::string_view key) {
    std::vector<std::string_view> names;
    std::ranges::transform(kLiveSections, std::back_inserter(names), &LiveSection::name);
    throw std::runtime_error(
        fmt::format("{} is read only at the start; what can change is under {}", key,
                    fmt::to_string(fmt::join(names, ", "))));
}

// The keys that only one of the two has, or has with that value.
std::vector<std::string> keys_that_differ(const config::Listing& one, const config::Listing& other) {
    std::vector<std::string> keys;
    for (const auto& [from, to] : {std::pair{&one, &other}, std::pair{&other, &one}}) {
        for (const config::Listed& entry : *from) {
            if (std::ranges::find(*to, entry) == to->end()) {
                keys.push_back(entry.key);
            }
        }
    }
    return keys;
}

std::vector<Change> changes_between(const config::Settings& now, const config::Settings& wanted) {
    for (const std::string& key : keys_that_differ(config::list_daemon(now), config::list_daemon(wanted))) {
        refuse_fixed(key);
    }
    std::vector<Change> changes;
    for (size_t nic = 0; nic < now.nics.size(); ++nic) {
        for (const std::string& key : keys_that_differ(config::list_nic(now.nics[nic]),
                                                       config::list_nic(wanted.nics[nic]))) {
            const Change change{nic, section_of(key)};
            if (change.section == nullptr) {
                refuse_fixed(key);
            }
            if (std::ranges::find(changes, change) == changes.end()) {
                changes.push_back(change);
            }
        }
    }
    return changes;
}

Cell cell_of(const config::Listed& entry) {
    return std::visit([](const auto& value) { return Cell(value); }, entry.value);
}

class LiveSettings {
public:
    explicit LiveSettings(const Daemon& daemon) : daemon_(daemon), settings_(daemon.settings) {}

    // All of it takes effect, or none.
    void change(const std::vector<std::string>& assignments) {
        const std::scoped_lock lock(mutex_);
        config::Settings wanted = config::changed(settings_, assignments);
        if (wanted.nics.size() != settings_.nics.size()) {
            refuse_fixed("nics");
        }
        const std::vector<Change> changes = changes_between(settings_, wanted);
        size_t done = 0;
        try {
            for (; done < changes.size(); ++done) {
                apply(changes[done], wanted);
            }
        } catch (const std::runtime_error&) {
            for (const Change& change : std::span(changes).first(done)) {
                apply(change, settings_);
            }
            throw;
        }
        settings_ = std::move(wanted);
    }

    // Those whose key has `part` in it.
    Record list(const std::string& part) const {
        const std::scoped_lock lock(mutex_);
        Record record;
        const auto add = [&](const std::string& prefix, const config::Listing& listing) {
            for (const config::Listed& entry : listing) {
                if ((prefix + entry.key).find(part) != std::string::npos) {
                    record.push_back({prefix + entry.key, cell_of(entry)});
                }
            }
        };
        add("", config::list_daemon(settings_));
        for (const config::NicSettings& nic : settings_.nics) {
            add(fmt::format("nics.{}.", nic.nic.name), config::list_nic(nic));
        }
        if (record.empty()) {
            throw std::runtime_error(fmt::format("no key has {:?} in it", part));
        }
        return record;
    }

private:
    void apply(const Change& change, const config::Settings& from) const {
        change.section->apply(*daemon_.nics[change.nic], from.nics[change.nic].nic);
    }

    const Daemon& daemon_;
    mutable std::mutex mutex_;
    config::Settings settings_;
};

// `KEY VALUE`, or `KEY=VALUE` as on the command line.
std::string assignment_in(const Table& table, const Call& call) {
    const size_t end_of_key = call.rest.find_first_of(" \t=");
    const std::string key = call.rest.substr(0, end_of_key);
    if (key.find('-') != std::string::npos && key.find('.') == std::string::npos) {
        table.refuse_unknown(std::vector<std::string>{"set", key});
    }
    const size_t value = call.rest.find_first_not_of(" \t=", end_of_key);
    if (value == std::string::npos) {
        throw std::runtime_error(fmt::format("{} needs a value, as in `set KEY VALUE`", key));
    }
    return key + "=" + call.rest.substr(value);
}

std::vector<std::string> live_keys(const config::Settings& settings) {
    std::vector<std::string> keys;
    for (const config::NicSettings& nic : settings.nics) {
        for (const config::Listed& entry : config::list_nic(nic)) {
            if (section_of(entry.key) != nullptr) {
                keys.push_back(entry.key);
                keys.push_back(fmt::format("nics.{}.{}", nic.nic.name, entry.key));
            }
        }
    }
    return keys;
}

}  // namespace

void add_setting_commands(Table& table, const Daemon& daemon) {
    const auto settings = std::make_shared<LiveSettings>(daemon);
    const auto show = [settings](const Call& call) {
        return Answer::record(settings->list(call.optional(0).value_or("")));
    };
    const auto set = [settings, &table](const Call& call) {
        settings->change({assignment_in(table, call)});
        return Answer();
    };
    table.offer("KEY", [&daemon] { return live_keys(daemon.settings); });
    table.add({"show config [PART]", "Every setting in force, or those with PART in their key", show});
    table.add({"set KEY [VALUE...]", "Change a setting under traffic", set});
}

}  // namespace ronic::shell
