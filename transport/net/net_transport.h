// The transport for packet networks, whether the wire is UCX or a simulation. It restores the order
// of messages, hands packets to the messages that they belong to, and spreads the news of a
// failure.
#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "transport/messenger.h"
#include "transport/net/receive_state.h"
#include "transport/net/send_queue.h"
#include "transport/net/send_state.h"
#include "transport/transport.h"

namespace tutti::core {

class NetTransport final : public Transport, public PeriodicTask, private WireListener {
 public:
  NetTransport(Messenger& messenger, std::unique_ptr<Wire> wire);
  ~NetTransport() override;

  bool Reaches(int) const override { return true; }
  // A wire cannot promise beforehand that a packet will leave at once. If it does, Send finishes.
  bool TrySend(int, const MatchKey&, const Convertor&) override { return false; }
  void Send(Outgoing& message) override;
  void StartReceive(Rendezvous& rendezvous, Incoming& receive) override;
  void OnBacklog(int peer, size_t bytes) override;
  void Watch(int peer) override;
  void Sweep() override;
  void Abandon(const absl::Status& cause) override;
  void Depart() override { departed_ = true; }

  bool Poll() override;
  void OnStall(Duration stalled) override;
  std::optional<int> Arm() override;
  void RunPeriodicTask(Instant now) override;

 private:
  struct EarlyPacket {
    Header header;
    PooledBytes payload;
  };

  // What this rank keeps about a peer, from their first contact on.
  struct Link {
    int peer = 0;
    uint64_t messages_out = 0;
    uint64_t messages_in = 0;
    // Flow control, in bytes of backlog since the first message.
    uint64_t charged_out = 0;
    uint64_t credited_out = 0;
    uint64_t charged_in = 0;
    uint64_t credited_in = 0;
    std::vector<EarlyPacket> early;  // A heap, with the lowest number on top.
    MessageTable<SendState> sendings;
    MessageTable<ReceiveState> receivings;  // Those that a receive has matched.
    bool watched = false;
    bool connected = false;  // We have sent to it, so the wire reports its loss.
    bool told = false;       // It has been sent our failure notice.
    bool gone = false;       // It is lost, or has sent its own.
  };

  struct Loss {
    Link* link;
    absl::Status cause;
    std::optional<Instant> noticed;
  };

  void OnPacket(std::span<const std::byte> header, std::span<const std::byte> payload) override;
  void OnOperationDone(WireOperation& operation) override {
    send_queue_.OnOperationDone(operation);
  }
  void OnLost(int peer, const absl::Status& cause) override;

  Link& LinkTo(int peer);
  void LookUp(int peer);
  bool Handle(Link& link, const Header& header, std::span<const std::byte> payload);
  bool TakeInOrder(Link& link, const Header& header, std::span<const std::byte> payload);
  void OpenMessage(Link& link, const Header& header, std::span<const std::byte> payload);
  bool HasCredit(const Link& link);
  bool Awaits(const Link& link) const;
  bool ExpectsTraffic();
  void ProbeAwaitedPeers();
  void JudgeLosses(Instant now);
  void Tell(Link& link);
  bool abandoned() const { return !cause_.ok(); }

  Messenger& messenger_;
  SendQueue send_queue_;
  ObjectPool<SendState> sendings_;
  ObjectPool<ReceiveState> receivings_;
  std::unordered_map<int, Link> links_;
  Link* last_link_ = nullptr;
  std::vector<Link*> watched_;  // Every link that is awaited, and some that no longer are.
  bool armed_ = false;
  bool departed_ = false;
  std::vector<Loss> losses_;
  absl::Status failure_to_report_;  // A failure that the messenger is yet to hear of.
  absl::Status cause_;              // Abandon's.
};

}  // namespace tutti::core
