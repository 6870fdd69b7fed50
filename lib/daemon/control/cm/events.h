// One channel's unread events, and the descriptor by which its program waits for them.
#pragma once

#include <rdma/rdma_user_cm.h>

#include <list>
#include <set>

#include "base/descriptor.h"
#include "daemon/control/activity.h"
#include "daemon/control/cm/id.h"

namespace ronic::control {

// librdmacm's rdma_cm_event_type, whose header clashes with the kernel's. Every cm::EventKind is
// one too.
enum class CmEventType : uint32_t {
    kAddressResolved = 0,
    kAddressError = 1,
    kRouteResolved = 2,
    kConnectRequest = 4,
    kEstablished = 9,
    kMulticastJoin = 12,
    // These two come only from the program itself.
    kUser = 18,
    kInternal = 19,
};

struct CmEvent {
    CmEvent(CmId& of, CmEventType type, int status = 0)
        : response{of.cookie, of.handle, static_cast<uint32_t>(type),
                   static_cast<uint32_t>(status)},
          id(&of) {}

    bool is_request() const {
        return response.event == static_cast<uint32_t>(CmEventType::kConnectRequest);
    }

    rdma_ucm_event_resp response;
    CmId* id;                 // That it counts against: for a request, the listener.
    uint32_t membership = 0;  // Or zero.
};

class CmEvents {
public:
    explicit CmEvents(Activity* activity);

    Descriptor open_for_program() const;
    bool is_behind(const Descriptor& programs) const;

    // For a command that ends in an event, and could be repeated without reading any.
    void require_room() const;
    void post(const CmEvent& event);
    // Throws EAGAIN if there is none.
    CmEvent take();
    // Takes out the id's events: all, or those of one membership.
    std::list<CmEvent> withdraw(CmId& id, std::optional<uint32_t> membership = std::nullopt);

    // The handles of the ids that belong to the channel.
    std::set<uint32_t>& ids() { return ids_; }

private:
    void take_token() const;

    Activity* activity_;  // Only on the virtual clock.
    std::list<CmEvent> events_;
    std::set<uint32_t> ids_;
    // A socket pair, in which one byte waits as long as any event does.
    Descriptor our_end_;
    Descriptor programs_end_;
};

}  // namespace ronic::control
