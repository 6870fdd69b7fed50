#include "daemon/control/cm/events.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <cerrno>

#include "base/check.h"
#include "host/cm_commands.h"

namespace ronic::control {

CmEvents::CmEvents(Activity* activity) : activity_(activity) {
    std::array<int, 2> ends{};
    checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
    our_end_ = Descriptor(ends[0]);
    programs_end_ = Descriptor(ends[1]);
    // Nothing reads what a program might send, descriptors included.
    checked(shutdown(our_end_.get(), SHUT_RD), "shutdown");
}

Descriptor CmEvents::open_for_program() const {
    return Descriptor(checked(fcntl(programs_end_.get(), F_DUPFD_CLOEXEC, 0), "dup"));
}

bool CmEvents::is_behind(const Descriptor& programs) const {
    struct stat ours{};
    struct stat theirs{};
    return fstat(programs_end_.get(), &ours) == 0 && fstat(programs.get(), &theirs) == 0 &&
           ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

void CmEvents::require_room() const {
    require(events_.size() < host::kMaxUnreadCmEvents, ENOMEM, "too many events are unread");
}

// Every event sends a byte, which is what wakes an edge-triggered epoll.
void CmEvents::post(const CmEvent& event) {
    events_.push_back(event);
    ++event.id->unread_events;
    if (activity_ != nullptr) {
        activity_->note_event();
    }
    send(our_end_.get(), "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (events_.size() > 1) {
        take_token();
    }
}

CmEvent CmEvents::take() {
    require(!events_.empty(), EAGAIN, "no event");
    const CmEvent event = events_.front();
    events_.pop_front();
    --event.id->unread_events;
    if (events_.empty()) {
        take_token();
    }
    return event;
}

std::list<CmEvent> CmEvents::withdraw(CmId& id, std::optional<uint32_t> membership) {
    std::list<CmEvent> withdrawn;
    for (auto next = events_.begin(); next != events_.end() && id.unread_events != 0;) {
        const auto event = next++;
        if (event->id == &id && (!membership || event->membership == membership)) {
            withdrawn.splice(withdrawn.end(), events_, event);
            --id.unread_events;
        }
    }
    if (events_.empty() && !withdrawn.empty()) {
        take_token();
    }
    return withdrawn;
}

void CmEvents::take_token() const {
    char token = 0;
    recv(programs_end_.get(), &token, sizeof token, MSG_DONTWAIT);
}

}  // namespace ronic::control
