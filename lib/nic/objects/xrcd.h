// XRC domains, which processes share by naming the same file.
#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <mutex>

#include "base/descriptor.h"
#include "nic/objects/inventory.h"
#include "nic/objects/quota.h"
#include "transport/shared_receive_queue.h"

namespace ronic::nic {

class Qp;

// Any thread may call it.
class Xrcd {
public:
    // The file is held open so that its inode cannot come to mean another.
    Xrcd(Inventory& inventory, Descriptor file)
        : lease_(inventory, Resource::kXrcd), file_(std::move(file)) {}

    transport::XrcDomain domain() const { return static_cast<transport::XrcDomain>(lease_.slot()); }

    void add_target(uint32_t number, const std::shared_ptr<Qp>& qp);
    void remove_target(uint32_t number);
    // Throws EINVAL if the domain has no such QP.
    std::shared_ptr<Qp> target(uint32_t number);

private:
    Inventory::Lease lease_;
    Descriptor file_;
    std::mutex mutex_;
    std::map<uint32_t, std::weak_ptr<Qp>> targets_;  // By slot.
};

// A NIC's domains that have a file. Any thread may call it.
class XrcdRegistry {
public:
    // As ibv_open_xrcd. Without a file the domain is a new one that nobody else can open.
    std::shared_ptr<Xrcd> open(Inventory& inventory, Descriptor file, int flags);

private:
    std::mutex mutex_;
    std::map<std::pair<dev_t, ino_t>, std::weak_ptr<Xrcd>> by_inode_;
};

// One context's hold on a domain. Its SRQs and QPs keep this busy.
struct XrcdHandle {
    std::shared_ptr<Xrcd> shared;
    Charge file;  // The domain may keep its descriptor open.
};

}  // namespace ronic::nic
