// One piece of a collective, and all that an algorithm can do with
// it. Transfers report errors to the descriptor and always end, so algorithms handle none.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/intrusive_list.h"
#include "coll/ml/call/call.h"
#include "coll/ml/run/dependency.h"
#include "coll/ml/run/host_stage.h"
#include "coll/ml/run/observers.h"
#include "coll/sched/task.h"
#include "topo/tree.h"
#include "transport/messenger.h"

namespace tutti::core {

class Collectives;
class Descriptor;
class Fragment;

struct Piece {
  uint64_t index = 0;
  size_t offset = 0;
  size_t bytes = 0;
  bool is_last = true;
};

// What else the sender does meanwhile, which decides who had best do the copying.
enum class Flow : uint8_t {
  kBothWays,  // It has copying of its own to do.
  kOneWay,    // It only waits.
};

struct FragmentSend final : Outgoing, Dependency {
  void Finish(const absl::Status& status) override;
  const Transfer& transfer() const override { return *this; }
  bool is_send() const override { return true; }
};

struct FragmentReceive final : Incoming, Dependency {
  void Finish(const absl::Status& status) override;
  const Transfer& transfer() const override { return *this; }
  bool is_send() const override { return false; }
};

// Ranks have made different calls. A size is that of what `peer` sent, and of what was expected.
absl::Status MismatchError(const char* call_name, int peer, size_t sent = 0, size_t expected = 0);

class Fragment final : public ListNode<Fragment>, private Listener {
 public:
  Fragment(Collectives& collectives, Descriptor& descriptor);

  Scheduler& scheduler() const { return scheduler_; }
  const Descriptor& descriptor() const { return *descriptor_; }
  const Piece& piece() const { return piece_; }
  HostStage& stage() { return stage_; }

  // The part of a message or block that belongs to this piece. It may be short or empty.
  Convertor Window(const Convertor& whole) const {
    const size_t offset = std::min(piece_.offset, whole.size());
    return whole.Slice(offset, std::min(piece_.bytes, whole.size() - offset));
  }

  // `peer` is a rank of the world. Between two ranks, a piece's messages match in order.
  [[gnu::always_inline]] void Send(Step& step, int peer, const Convertor& data, Flow flow) {
    ++transfers_started_;
    if (!messenger_.TrySend(peer, match_key_, data)) StartSend(step, peer, data, flow, match_key_);
  }
  // In a blocking call these two may wait a moment, so an algorithm sends first.
  void Receive(Step& step, int peer, const Convertor& data);
  // These two match only each other, in whatever order they come among the other messages.
  void SendAnySize(Step& step, int peer, const Convertor& data);
  void ReceiveAnySize(Step& step, int peer, PooledBytes& message);

  // out = the operands combined in their order. It may be one of them.
  Task Combine(KernelOperands operands, std::byte* out, size_t bytes);
  // A rank's own block. A large copy waits for the first pass of progress.
  [[gnu::always_inline]] Task Copy(const Convertor& source, const Convertor& destination) {
    if (!Fits(messenger_.rank(), source.size(), destination.size())) return {};
    if (source.size() > kMaxCopyInStartCall) return CopyLater(source, destination);
    destination.CopyFrom(source);
    return {};
  }
  // Whether a block suits the room that the call has for it. If not, the call fails.
  bool Fits(int peer, size_t sent, size_t room) {
    return sent == room || FitsLoosely(peer, sent, room);
  }
  // Ranks that are out of step cannot go on safely, so this fails the job.
  void FailMismatched(int peer, size_t sent, size_t expected);

  PooledBytes Scratch(size_t bytes) const { return {scheduler_.blocks(), bytes}; }

  void EnterLevel(Scope scope) {
    if (std::exchange(scope_, scope) != scope && tracer_ != nullptr) tracer_->OnLevel(*this);
  }

  // For reports.
  Scope scope() const { return scope_; }
  uint32_t transfers_started() const { return transfers_started_; }
  const IntrusiveList<Dependency, Dependency>& dependencies() const { return dependencies_; }

 private:
  static constexpr size_t kMaxCopyInStartCall = 8 << 10;

  friend Descriptor;
  friend HostStage;
  friend FragmentSend;
  friend FragmentReceive;

  void OnDone() override;
  void StartSend(Step& step, int peer, const Convertor& data, Flow flow, const MatchKey& match_key);
  // A post that goes as a message has a key for each step, since not all of them may come that way.
  MatchKey KeyOfStep(unsigned step) const {
    return {match_key_.context, match_key_.call_or_source, match_key_.fragment_or_tag + 1 + step};
  }
  void PostCover(Cover& cover, int peer, unsigned step);
  void StartReceive(Step& step, int peer, const Convertor& data);
  FragmentReceive& NewReceive(Step& step, int peer, const Convertor& data);
  void Attach(Dependency& dependency, Step& step);
  void Detach(Dependency& dependency, const absl::Status& status);
  bool FitsLoosely(int peer, size_t sent, size_t room);
  void Judge(FragmentReceive& receive);
  Task FailLater(absl::Status cause);
  Task CombineByUser(KernelOperands operands, std::byte* out, size_t bytes);
  Task CopyLater(Convertor source, Convertor destination);

  Collectives& collectives_;
  Messenger& messenger_;
  Scheduler& scheduler_;
  Tracer* const& tracer_;
  Descriptor* descriptor_;
  Piece piece_;
  MatchKey match_key_;
  Scope scope_ = Scope::kRank;
  uint32_t transfers_started_ = 0;
  unsigned polls_ = 1;  // For a small message, before a receive is posted.
  IntrusiveList<Dependency, Dependency> dependencies_;
  HostStage stage_;
};

}  // namespace tutti::core
