// The transport for a rank's messages to itself. It needs no polling.
#pragma once

#include "transport/messenger.h"
#include "transport/transport.h"

namespace tutti::core {

class Loopback final : public Transport {
 public:
  explicit Loopback(Messenger& messenger) : messenger_(messenger) {}

  bool Reaches(int peer) const override { return peer == messenger_.rank(); }
  bool TrySend(int peer, const MatchKey& match_key, const Convertor& data) override;
  void Send(Outgoing& message) override;
  void StartReceive(Rendezvous& rendezvous, Incoming& receive) override;
  void Abandon(const absl::Status& cause) override;
  void Watch(int) override {}
  void Sweep() override {}
  void Depart() override {}
  bool Poll() override { return false; }

 private:
  struct Waiting : Rendezvous, ListNode<> {
    Outgoing* message = nullptr;
  };

  Messenger& messenger_;
  ObjectPool<Waiting> pool_;
  IntrusiveList<Waiting> waiting_;
};

}  // namespace tutti::core
