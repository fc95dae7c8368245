// The calls of one communicator, or the starts of one persistent request, which all its ranks make
// in the same order. Operations keep it alive, so a communicator can be freed under them.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/hash.h"
#include "base/intrusive_list.h"
#include "base/local_ref.h"
#include "coll/ml/call/neighborhood.h"
#include "coll/ml/plan/team.h"
#include "coll/ml/run/gate.h"

namespace tutti::core {

// How a piece's posts are found on a board.
struct PieceId {
  uint64_t tag;
  size_t index;
};

struct ComparisonLog;
struct ProfileLog;

class CollectiveContext : public LocallyCounted, public ListNode<CollectiveContext> {
 public:
  CollectiveContext(LocalRef<Team> team, uint64_t context_id)
      : team_(std::move(team)), id_(context_id) {}
  ~CollectiveContext() { Unlink(); }

  Team& team() const { return *team_; }
  uint64_t id() const { return id_; }

  // Takes the place of one call. No message is needed, so no order of progress can deadlock it.
  // Two of a rank's contexts get the same context with a chance of one in 2^64.
  uint64_t DeriveContextId(const char* call_name = "communicator creation") {
    last_call = call_name;
    return HashCombine(id_, sequence++);
  }

  // Calls take all indices in turn. Each context has a stride of its own, so that two of them do
  // not keep meeting; it leaves room for the pieces that a call has under way.
  PieceId IdOf(uint64_t call, uint64_t piece) const {
    constexpr uint64_t kFarApart = 0x9e3779b97f4a7c15;
    const uint64_t stride = 33 + 2 * (id_ >> 59);
    return {id_ + call * kFarApart + piece, (id_ + call * stride + piece) % Board::kIndices};
  }

  // For reports.
  std::string Name() const { return inherited_name_ ? "a descendant of " + name_ : name_; }
  void SetName(std::string name) {
    if (edges.get() != nullptr) edges->SetName(name);
    name_ = std::move(name);
    inherited_name_ = false;
  }
  void InheritName(const CollectiveContext& parent) {
    name_ = parent.name_;
    inherited_name_ = true;
  }

  uint64_t sequence = 0;  // The number of calls so far.
  Gate gate;
  const char* last_call = nullptr;
  std::shared_ptr<const Neighborhood> neighbors;  // Null without a topology.
  // Numbers the neighbourhood calls apart from the others, since a rank without edges may leave
  // them out. Made by the first of them.
  LocalRef<CollectiveContext> edges;
  bool internal = false;  // The diagnostics' own, whose calls they do not look at.
  // What a profile and a comparison keep for it.
  std::shared_ptr<ProfileLog> profile;
  std::shared_ptr<ComparisonLog> comparison;

 private:
  LocalRef<Team> team_;
  uint64_t id_;
  std::string name_ = "a communicator";
  bool inherited_name_ = false;
};

}  // namespace tutti::core
