// The whole communicator in rank order, for algorithms that send messages between pairs of ranks.
#pragma once

#include "coll/ml/run/descriptor.h"

namespace tutti::core {

class Peers {
 public:
  explicit Peers(Fragment& fragment) : fragment_(&fragment), team_(&fragment.descriptor().team()) {
    fragment.EnterLevel(fragment.descriptor().map().scope);
  }

  Fragment& fragment() const { return *fragment_; }
  Scheduler& scheduler() const { return fragment_->scheduler(); }
  int rank() const { return team_->rank(); }
  int size() const { return team_->size(); }
  // Round the ring of ranks, less than once.
  int After(int distance) const { return Before(size() - distance); }
  int Before(int distance) const { return rank() - distance + (rank() < distance ? size() : 0); }

  // Both sides know when a window is empty, and then no message is sent.
  [[gnu::always_inline]] void Send(Step& step, int rank, const Convertor& data, Flow flow) const {
    if (data.size() != 0) fragment_->Send(step, team_->world_ranks()[rank], data, flow);
  }
  void Receive(Step& step, int rank, const Convertor& data) const {
    if (data.size() != 0) fragment_->Receive(step, team_->world_ranks()[rank], data);
  }

 private:
  Fragment* fragment_;
  const Team* team_;
};

// How many transfers a fragment keeps under way, where it has business with many peers.
inline constexpr int kTransfersAtOnce = 64;

}  // namespace tutti::core
