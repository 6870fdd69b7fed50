#include "test/wire/captures.h"

#include <pcap/pcap.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <sstream>
#include <stdexcept>

namespace ronic::wire::test {
namespace {

std::string output_of(const std::string& command) {
    // NOLINTNEXTLINE(bugprone-command-processor): the tests write the command.
    FILE* pipe = popen(command.c_str(), "r");
    if (pipe == nullptr) {
        throw std::runtime_error("could not start " + command);
    }
    std::string output;
    for (int character = std::fgetc(pipe); character != EOF; character = std::fgetc(pipe)) {
        output.push_back(static_cast<char>(character));
    }
    if (pclose(pipe) != 0) {
        throw std::runtime_error(command + " failed");
    }
    return output;
}

Dissection read_line(const std::string& line, const std::vector<std::string>& fields) {
    Dissection dissection;
    std::istringstream cells(line);
    for (const std::string& field : fields) {
        std::string cell;
        if (std::getline(cells, cell, '\t') && !cell.empty()) {
            dissection[field] = cell;
        }
    }
    return dissection;
}

}  // namespace

std::filesystem::path soft_roce_capture(const std::string& name) {
    return std::filesystem::path(RONIC_CAPTURES) / "rxe" / (name + ".pcap");
}

std::optional<std::filesystem::path> third_party_capture(const std::string& name) {
    const char* data = std::getenv("RONIC_TEST_DATA");
    if (data == nullptr) {
        return std::nullopt;
    }
    const auto folder = std::filesystem::path(data) / "captures" / "third-party";
    if (!std::filesystem::is_directory(folder)) {
        return std::nullopt;
    }
    return folder / (name + ".pcap");
}

std::vector<Buffer> read_frames(const std::filesystem::path& capture) {
    std::array<char, PCAP_ERRBUF_SIZE> error{};
    const std::unique_ptr<pcap_t, decltype(&pcap_close)> file(
        pcap_open_offline(capture.c_str(), error.data()), pcap_close);
    if (!file) {
        throw std::runtime_error(error.data());
    }
    std::vector<Buffer> frames;
    pcap_pkthdr* header = nullptr;
    const u_char* data = nullptr;
    int status = 0;
    while ((status = pcap_next_ex(file.get(), &header, &data)) == 1) {
        const ConstBytes bytes = std::as_bytes(std::span(data, header->caplen));
        frames.emplace_back(bytes.begin(), bytes.end());
    }
    if (status != PCAP_ERROR_BREAK) {
        throw std::runtime_error(pcap_geterr(file.get()));
    }
    return frames;
}

std::vector<Dissection> dissect(const std::filesystem::path& capture,
                                const std::vector<std::string>& fields) {
    // -n: no name is looked up. RPC over RDMA would claim the shortest sends, and fail on them.
    std::ostringstream command;
    command << "tshark -n --disable-protocol rpcordma -T fields -E occurrence=f -r " << capture;
    for (const std::string& field : fields) {
        command << " -e " << field;
    }
    std::vector<Dissection> dissections;
    std::istringstream lines(output_of(command.str()));
    for (std::string line; std::getline(lines, line);) {
        dissections.push_back(read_line(line, fields));
    }
    return dissections;
}

}  // namespace ronic::wire::test
