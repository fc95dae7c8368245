// The transport between the ranks of one host. It polls only the peers that it has business with,
// so a pass costs the same among two ranks as among hundreds.
#pragma once

#include <memory>
#include <vector>

#include "transport/messenger.h"
#include "transport/shm/peer_memory.h"
#include "transport/shm/receiver.h"
#include "transport/shm/segment.h"
#include "transport/shm/sender.h"

namespace tutti::core::shm {

class ShmTransport final : public Transport, private PeriodicTask {
 public:
  // world_ranks[r] is the rank whose arena is the segment's r-th. They ascend.
  ShmTransport(Messenger& messenger, std::vector<int> world_ranks, std::unique_ptr<Segment> segment,
               PeerMemory memory);
  ~ShmTransport() override;

  bool Reaches(int peer) const override;
  void OnFirstContact(int peer) override;
  bool TrySend(int peer, const MatchKey& match_key, const Convertor& data) override;
  const std::byte* Peek(int peer, const MatchKey& match_key, size_t bytes, unsigned polls) override;
  void Pop(int peer) override;
  void Send(Outgoing& message) override;
  void StartReceive(Rendezvous& rendezvous, Incoming& receive) override;
  void OnBacklog(int peer, size_t bytes) override;
  void Watch(int peer) override;
  void Sweep() override;
  void Abandon(const absl::Status& cause) override;
  void Depart() override;
  bool Poll() override;
  void OnStall(Duration stalled) override;

 private:
  // Both directions between this rank and one peer.
  struct Channel : ListNode<Channel> {
    Channel(ShmTransport& transport, int local_rank);

    // The payload of the inbound ring's next packet. Null if that points outside the buffers that
    // the peer may use.
    const std::byte* Open(const Slot& slot, uint8_t buffer, size_t bytes);
    const std::byte* OpenBuffer(uint8_t buffer, size_t bytes);

    RingReader inbound;
    int peer;  // In the world.
    int local_peer;
    Arena& theirs;
    SendChannel send_channel;
    Sender sender;
    Receiver receiver;
  };

  Channel& ChannelTo(int peer) const { return channels_[peer]; }
  void KeepPolling(Channel& channel) {
    if (!channel.linked()) polled_.PushBack(channel);
  }
  bool AdvanceTransfers(Channel& channel);
  bool TakePacket(Channel& channel);
  void Consume(Channel& channel, const Slot& slot);
  void Close(Channel& channel);
  void Reject(const Channel& channel);
  bool TakePacketFromEach();
  bool Dispatch(Channel& channel, const PacketHeader& header, std::span<const std::byte> payload);
  void RunPeriodicTask(Instant now) override;
  absl::Status Diagnose(const Channel& channel) const;

  Messenger& messenger_;
  IntrusiveList<Channel, Channel> polled_;
  std::vector<int> world_ranks_;
  std::unique_ptr<Segment> segment_;
  std::atomic<bool>& backed_up_;
  PeerMemory memory_;
  Board board_;
  SendChannels send_channels_;
  SenderPools sender_pools_;
  ObjectPool<ReceiveState> receivings_;
  SparseTable<Channel> channels_;       // By world rank.
  std::vector<Channel*> all_channels_;  // Starting with the next rank's.
  bool abandoned_ = false;
};

}  // namespace tutti::core::shm
