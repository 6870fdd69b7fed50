#include "capture/pcap_file.h"

#include <fcntl.h>
#include <pcap/pcap.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/check.h"
#include "base/descriptor.h"

namespace ronic::capture {
namespace {

constexpr size_t kBufferBytes = size_t{256} * 1024;

// Only a regular file, because a pipe whose reader stalls would keep the daemon from ending.
Descriptor claim(const std::string& path) {
    const std::string what = "cannot capture to " + path;
    const int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
    Descriptor file(open(path.c_str(), flags, DEFFILEMODE));
    if (!file.valid() && errno != ENXIO) {
        throw_error(errno, what);
    }
    struct stat status{};
    if (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) {
        throw_error(EINVAL, what + ", which is not a regular file");
    }
    if (flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        throw_error(EBUSY, what + ", which another capture is writing");
    }
    checked(ftruncate(file.get(), 0), what.c_str());
    return file;
}

}  // namespace

void PcapFile::Closer::operator()(pcap_dumper* dumper) const {
    pcap_dump_close(dumper);
}

PcapFile::PcapFile(const std::string& path, uint32_t snap_bytes) : buffer_(kBufferBytes) {
    const std::unique_ptr<pcap_t, decltype(&pcap_close)> format(
        pcap_open_dead_with_tstamp_precision(DLT_EN10MB, static_cast<int>(snap_bytes),
                                             PCAP_TSTAMP_PRECISION_NANO),
        pcap_close);
    Descriptor file = claim(path);
    FILE* stream = format ? fdopen(file.get(), "w") : nullptr;
    require(stream != nullptr, ENOMEM, "starting a capture");
    file.release();
    setvbuf(stream, buffer_.data(), _IOFBF, buffer_.size());
    // It closes the stream if it fails.
    dumper_.reset(pcap_dump_fopen(format.get(), stream));
    if (!dumper_ || pcap_dump_flush(dumper_.get()) != 0) {
        throw_error(errno, "cannot capture to " + path);
    }
}

void PcapFile::write(Nanos since_epoch, wire::ConstBytes kept, uint32_t wire_size) {
    if (failure_) {
        return;
    }
    const auto seconds = std::chrono::floor<std::chrono::seconds>(since_epoch);
    const pcap_pkthdr header{.ts = {seconds.count(), (since_epoch - seconds).count()},
                             .caplen = static_cast<uint32_t>(kept.size()),
                             .len = wire_size};
    pcap_dump(reinterpret_cast<u_char*>(dumper_.get()), &header,
              reinterpret_cast<const u_char*>(kept.data()));
    note_failure();
}

void PcapFile::flush() {
    if (!failure_) {
        pcap_dump_flush(dumper_.get());
        note_failure();
    }
}

void PcapFile::note_failure() {
    if (ferror(pcap_dump_file(dumper_.get())) != 0) {
        failure_ = {errno, std::generic_category()};
    }
}

}  // namespace ronic::capture
