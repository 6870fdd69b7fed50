// What stands behind the descriptors that the library has given to the program.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "drivers/verbs/descriptor_marks.h"
#include "drivers/verbs/memory/registry.h"

namespace ronic::verbs {

// It is destroyed when the program closes its descriptor.
class File {
public:
    virtual ~File() = default;

    // Takes all of the bytes, or throws std::system_error.
    virtual void write(std::span<const std::byte> bytes) = 0;

    // In a forked child.
    virtual void leave_to_parent() = 0;
};

class OpenFiles {
public:
    OpenFiles(DescriptorMarks& marks, SwapFilter& swapped) : marks_(marks), swapped_(swapped) {}

    // Returns the descriptor, which is the program's from now on.
    int add(Descriptor descriptor, std::unique_ptr<File> file);
    // Throws EBADF if there is none.
    File& at(int fd) const;
    void remove(int fd);

    // One for all devices, so that they can share a buffer's pages. Made on first use.
    const std::shared_ptr<Registry>& registry();
    Registry* registry_in_use() const { return registry_.get(); }

    // In a forked child, which may then open devices of its own.
    void leave_to_parent();

private:
    DescriptorMarks& marks_;
    SwapFilter& swapped_;
    std::shared_ptr<Registry> registry_;
    std::map<int, std::unique_ptr<File>> files_;
    // Closed unseen. Their inner descriptors may have gone the same way, so closing them is unsafe.
    std::vector<std::unique_ptr<File>> abandoned_;
};

}  // namespace ronic::verbs
