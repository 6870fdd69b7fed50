#include "drivers/verbs/memory/pool.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/check.h"

namespace ronic::verbs {

Pool::Space::~Space() {
    fallocate(file(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset_),
              static_cast<off_t>(size_));
}

Pool::Pool()
    : file_(checked(memfd_create("ronic-pool", MFD_CLOEXEC | MFD_ALLOW_SEALING), "memfd_create")) {
    checked(fcntl(file(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL), "sealing the pool");
    struct stat status{};
    checked(fstat(file(), &status), "identifying the pool");
    id_ = {status.st_dev, status.st_ino};
}

uint64_t Pool::grow(size_t size) {
    // Going past the limit would raise SIGXFSZ.
    rlimit limit{};
    checked(getrlimit(RLIMIT_FSIZE, &limit), "getrlimit");
    require(size_ + size <= limit.rlim_cur, ENOMEM, "`ulimit -f` leaves no room for the pool");
    checked(ftruncate(file(), static_cast<off_t>(size_ + size)), "growing the pool");
    return std::exchange(size_, size_ + size);
}

SharedPages::SharedPages(Pool& pool, size_t size)
    : space_(pool, round_up(size, page_size())),
      mapping_(
          raw::map({0, space_.size()}, raw::kReadWrite, MAP_SHARED, pool.file(), space_.offset())) {
    require(!pages().empty(), ENOMEM, "mapping the pool");
}

void SharedPages::leave_to_parent() const {
    raw::map(pages(), raw::kReadWrite, raw::kAnonymous | MAP_FIXED | MAP_NORESERVE);
}

}  // namespace ronic::verbs
