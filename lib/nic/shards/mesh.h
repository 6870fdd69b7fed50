// A channel of frames from every shard to every shard, itself included.
#pragma once

#include <deque>

#include "dataplane/channel.h"

namespace ronic::nic {

using PacketChannel = dataplane::Channel<dataplane::Packet>;

// For a channel whose stages have stopped, and may be gone.
void release_all(PacketChannel& channel, dataplane::PacketPool& pool);

class Mesh {
public:
    // One shard's way in.
    class Writer {
    public:
        Writer(Mesh& mesh, uint32_t shard);

        // How many frames it can take, wherever they are to go.
        size_t room() const;
        void push(uint32_t to, const dataplane::Packet& packet) { channels_[to]->push(packet); }
        void publish();

    private:
        std::vector<PacketChannel*> channels_;
    };

    // One shard's way out. The writers take turns at going first.
    class Reader {
    public:
        Reader(Mesh& mesh, uint32_t shard);

        // Fills as much of `packets` as it can, and returns how much that was.
        size_t take(std::span<dataplane::Packet> packets);
        // Any thread may ask.
        size_t depth() const;

    private:
        std::vector<PacketChannel*> channels_;
        size_t first_ = 0;
    };

    Mesh(uint32_t shards, size_t depth, dataplane::PacketPool& pool);
    Mesh(const Mesh&) = delete;
    Mesh& operator=(const Mesh&) = delete;
    ~Mesh();

    PacketChannel& between(uint32_t from, uint32_t to) { return channels_[(from * shards_) + to]; }

private:
    uint32_t shards_;
    dataplane::PacketPool& pool_;
    std::deque<PacketChannel> channels_;
};

}  // namespace ronic::nic
