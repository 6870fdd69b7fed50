// unreliable-checker: each end sends seeded UC or UD messages to the other, and checks every byte
// of those that arrive. It prints how many did, since only the caller knows whether the link loses
// any.
#include <arpa/inet.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <string>

#include "byte_checker/side_channel.h"
#include "common/random.h"
#include "common/verbs.h"

namespace programs {
namespace {

constexpr const char* kUsage = "usage: unreliable-checker uc|ud DEVICE GID_INDEX TCP_PORT [SERVER]";

constexpr uint32_t kMessages = 64;
constexpr ibv_mtu kMtu = IBV_MTU_1024;
constexpr uint32_t kLongestUcMessage = (3 * bytes_of(kMtu)) + 3;
constexpr size_t kSlotBytes = 4 * kKiB;
constexpr size_t kGrhBytes = 40;
constexpr uint32_t kQkey = 0x11223344;
constexpr uint32_t kPatienceS = 60;
constexpr int64_t kSilenceMs = 3000;
constexpr useconds_t kNapUs = 1000;

// Each has a slot for every message.
enum Area : uint8_t { kSent, kReceived, kWritten, kAreas };

struct Introduction {
    uint8_t gid[sizeof(ibv_gid)];
    uint64_t written_area;
    uint32_t rkey;
    uint32_t qp_number;
};

class End {
public:
    End(bool datagrams, const char* device, uint8_t gid_index)
        : datagrams_(datagrams),
          device_(device),
          mr_(make_mr(device_.pd, memory_.bytes())),
          send_cq_(make_cq(device_.context, kMessages)),
          receive_cq_(make_cq(device_.context, kMessages)) {
        ibv_qp_cap capacity{kMessages, kMessages, 1, 1, 0};
        qp_ = make_qp(device_.pd, send_cq_, receive_cq_, capacity,
                      datagrams ? IBV_QPT_UD : IBV_QPT_UC);
        link_.gid_index = gid_index;
        link_.mtu = kMtu;
        link_.first_psn = kPsnMask - (kMessages / 2);
    }

    void connect_through(const SideChannel& channel) {
        Introduction ours{{}, address_of(slot(kWritten, 0)), mr_->rkey, qp_->qp_num};
        std::memcpy(ours.gid, address_of(qp_, link_).gid.raw, sizeof ours.gid);
        peer_ = channel.exchange(ours);
        QpAddress peer{{}, peer_.qp_number, link_.first_psn};
        std::memcpy(peer.gid.raw, peer_.gid, sizeof peer_.gid);

        Transition init = to_init(link_);
        Transition rtr = to_rtr(link_, peer);
        rtr.mask &= ~(IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
        if (datagrams_) {
            init.attributes.qkey = kQkey;
            init.mask = (init.mask & ~IBV_QP_ACCESS_FLAGS) | IBV_QP_QKEY;
            rtr.mask = IBV_QP_STATE;
            ah_.reset(ibv_create_ah(device_.pd.get(), &rtr.attributes.ah_attr));
            expect_call(ah_ != nullptr, "ibv_create_ah");
        }
        modify(qp_, init);
        modify(qp_, rtr);
        modify(qp_, {to_rts(link_).attributes, IBV_QP_STATE | IBV_QP_SQ_PSN});
    }

    void post_receives() const {
        for (uint32_t index = 0; index < kMessages; ++index) {
            ibv_sge piece{address_of(slot(kReceived, index)), kSlotBytes, mr_->lkey};
            ibv_recv_wr work{index, nullptr, &piece, 1};
            ibv_recv_wr* refused = nullptr;
            expect_equal(ibv_post_recv(qp_.get(), &work, &refused), 0, "ibv_post_recv");
        }
    }

    void send_all() const {
        for (uint32_t number = 0; number < kMessages; ++number) {
            send(number);
        }
        ibv_wc completion{};
        for (uint32_t number = 0; number < kMessages; ++number) {
            expect(await(send_cq_, completion), "every send to complete");
        }
    }

    // Returns how many messages arrived.
    uint32_t check_arrivals() const {
        uint32_t count = 0;
        ibv_wc completion{};
        for (uint32_t least = 0; least < kMessages && await(receive_cq_, completion); ++count) {
            const uint32_t number = ntohl(completion.imm_data);
            expect((completion.wc_flags & IBV_WC_WITH_IMM) != 0, "immediate data");
            expect(number >= least && number < kMessages, "messages in order, and once each");
            expect_equal(completion.wr_id, count, "the receive that was used");
            check(number, completion);
            least = number + 1;
        }
        return count;
    }

private:
    Bytes slot(Area area, size_t index) const {
        return memory_.bytes().subspan(((area * kMessages) + index) * kSlotBytes, kSlotBytes);
    }

    bool is_write(uint32_t number) const { return !datagrams_ && number % 3 == 2; }

    // The first are 1 to 8 bytes long and the last is the longest. The rest are of any length.
    Bytes message(uint32_t number) const {
        const uint32_t longest = datagrams_ ? bytes_of(kMtu) : kLongestUcMessage;
        Random random(number);
        const size_t drawn = number < 8 ? number + 1 : random.between(1, longest);
        const Bytes bytes = slot(kSent, number).first(number + 1 == kMessages ? longest : drawn);
        random.fill(bytes);
        return bytes;
    }

    void send(uint32_t number) const {
        const Bytes bytes = message(number);
        ibv_sge piece{address_of(bytes), static_cast<uint32_t>(bytes.size()), mr_->lkey};
        ibv_send_wr work{};
        work.sg_list = &piece;
        work.num_sge = 1;
        work.opcode = is_write(number) ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_SEND_WITH_IMM;
        work.send_flags = IBV_SEND_SIGNALED;
        work.imm_data = htonl(number);
        if (datagrams_) {
            work.wr.ud = {ah_.get(), peer_.qp_number, kQkey};
        } else {
            work.wr.rdma = {peer_.written_area + (number * kSlotBytes), peer_.rkey};
        }
        ibv_send_wr* refused = nullptr;
        expect_equal(ibv_post_send(qp_.get(), &work, &refused), 0, "ibv_post_send");
    }

    static bool await(const Cq& cq, ibv_wc& completion) {
        for (const Stopwatch silence; !poll_one(cq, completion); usleep(kNapUs)) {
            if (silence.elapsed_ms() > kSilenceMs) {
                return false;
            }
        }
        expect_equal(completion.status, IBV_WC_SUCCESS, "a completion's status");
        return true;
    }

    void check(uint32_t number, const ibv_wc& completion) const {
        const Bytes expected = message(number);
        const size_t header = datagrams_ ? kGrhBytes : 0;
        const Bytes arrived =
            is_write(number) ? slot(kWritten, number) : slot(kReceived, completion.wr_id);
        expect_equal(completion.byte_len, header + expected.size(), "a message's length");
        expect_equal(first_difference(arrived.subspan(header, expected.size()), expected),
                     expected.size(), "the first wrong byte to be past the end");
        if (datagrams_) {
            check_sender(completion, arrived);
        }
    }

    // libibverbs reads the GRH, as it does for a program that wants to reply.
    void check_sender(ibv_wc completion, Bytes arrived) const {
        ibv_ah_attr back{};
        expect_equal(ibv_init_ah_from_wc(device_.context.get(), kPort, &completion,
                                         reinterpret_cast<ibv_grh*>(arrived.data()), &back),
                     0, "ibv_init_ah_from_wc");
        expect(std::memcmp(back.grh.dgid.raw, peer_.gid, sizeof peer_.gid) == 0,
               "the sender's GID in the GRH");
        expect_equal(completion.src_qp, peer_.qp_number, "the sender's QP");
    }

    bool datagrams_;
    Device device_;
    Mapping memory_{kSlotBytes * kMessages * kAreas};
    Mr mr_;
    Cq send_cq_;
    Cq receive_cq_;
    std::unique_ptr<ibv_ah, int (*)(ibv_ah*)> ah_{nullptr, ibv_destroy_ah};
    Qp qp_;
    Link link_;
    Introduction peer_{};
};

void run(std::span<char*> words) {
    const std::string type = words.size() == 4 || words.size() == 5 ? words[0] : "";
    if (type != "uc" && type != "ud") {
        fail("%s", kUsage);
    }
    End end(type == "ud", words[1], std::stoi(words[2]));
    const Descriptor socket =
        words.size() == 5 ? connect_to_server(words[4], words[3]) : accept_client(words[3]);
    const SideChannel channel(socket, kPatienceS);
    end.connect_through(channel);
    end.post_receives();
    channel.meet();
    end.send_all();
    channel.meet();
    std::printf("%u of %u messages arrived intact\n", end.check_arrivals(), kMessages);
    channel.meet();
}

}  // namespace
}  // namespace programs

int main(int argc, char** argv) {
    programs::run(std::span(argv, argc).subspan(1));
    return 0;
}
