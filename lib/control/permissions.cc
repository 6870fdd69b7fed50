#include "control/permissions.h"

#include <fmt/format.h>
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include "base/check.h"
#include "base/numbers.h"

namespace ronic::control {
namespace {

// As with chown, a word that is nobody's name may be a number.
id_t numeric_id(const std::string& word, const std::string& key) {
    const std::optional<id_t> id = to_number<id_t>(word);
    if (!id) {
        throw std::runtime_error(fmt::format("{}: this system knows no {:?}", key, word));
    }
    return *id;
}

}  // namespace

bool is_owner(uid_t user) {
    return user == geteuid() || user == 0;
}

Permissions::Permissions(const Access& access, std::string key)
    : key_(std::move(key)), mode_(access.mode) {
    if (access.group) {
        const group* named = getgrnam(access.group->c_str());
        group_ = named != nullptr ? named->gr_gid : numeric_id(*access.group, key_ + ".group");
    }
    for (const std::string& user : access.users) {
        const passwd* named = getpwnam(user.c_str());
        users_.insert(named != nullptr ? named->pw_uid : numeric_id(user, key_ + ".users"));
    }
}

void Permissions::apply_to(const std::string& socket_path) const {
    if (group_ && chown(socket_path.c_str(), static_cast<uid_t>(-1), *group_) != 0) {
        throw_error(errno, key_ + ".group: the daemon's user must be in the socket's group");
    }
    checked(chmod(socket_path.c_str(), mode_), "setting the socket's mode");
}

void Permissions::admit(uid_t user) const {
    if (!users_.empty() && !users_.contains(user) && !is_owner(user)) {
        throw_error(EACCES, fmt::format("user {} is not in the daemon's {}.users", user, key_));
    }
}

}  // namespace ronic::control
