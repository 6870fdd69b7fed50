#include "drivers/verbs/open_files.h"

#include "drivers/verbs/library.h"

namespace ronic::verbs {

int OpenFiles::add(Descriptor descriptor, std::unique_ptr<File> file) {
    const int fd = descriptor.get();
    if (const auto stale = files_.find(fd); stale != files_.end()) {
        abandoned_.push_back(std::move(stale->second));
        files_.erase(stale);
    }
    // The mark comes last: once it is set, closing the descriptor wants the lock that we hold.
    files_.emplace(fd, std::move(file));
    marks_.mark(fd);
    return descriptor.release();
}

File& OpenFiles::at(int fd) const {
    const auto found = files_.find(fd);
    require(found != files_.end(), EBADF, "the descriptor is not the library's");
    return *found->second;
}

// The mark goes last, or another thread's command would be written to the descriptor itself.
int OpenFiles::close(int fd) {
    files_.erase(fd);
    const int result = library.libc.close(fd);
    marks_.unmark(fd);
    return result;
}

const std::shared_ptr<Registry>& OpenFiles::registry() {
    if (!registry_) {
        registry_ = std::make_shared<Registry>(swapped_);
    }
    return registry_;
}

void OpenFiles::leave_to_parent() {
    if (registry_) {
        registry_->leave_to_parent();
        registry_.reset();
    }
    for (const auto& [fd, file] : files_) {
        file->leave_to_parent();
    }
    for (const std::unique_ptr<File>& file : abandoned_) {
        file->leave_to_parent();
    }
}

}  // namespace ronic::verbs
