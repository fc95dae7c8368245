// One piece of a collective on its way through the levels, and all that an algorithm can do with
// it. Transfers report errors to the descriptor and always end, so algorithms handle none.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/intrusive_list.h"
#include "coll/ml/call/call.h"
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
  int block = 0;  // For Cut::kBlocks.
  size_t offset = 0;
  size_t bytes = 0;
};

// What else the sender does meanwhile, which decides who had best do the copying.
enum class Flow : uint8_t {
  kBothWays,  // It has copying of its own to do.
  kResults,   // The same, and it sends a reduction's results, which nobody combines.
  kOneWay,    // It only waits.
  kFanOut,    // It sends the same to others. All fan-outs up to EndFanOut carry the same bytes.
};

// Which operand of `left op right` a rank's own data is.
enum class Side : bool { kLeft, kRight };

// A transfer that a fragment waits for.
struct Dependency : ListNode<Dependency> {
  virtual const Transfer& transfer() const = 0;
  virtual bool is_send() const = 0;

  Fragment* fragment = nullptr;
  Step* step = nullptr;

 protected:
  ~Dependency() = default;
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

// A received message: in its sender's publication area, or else in scratch memory.
class ReceivedBytes {
 public:
  ReceivedBytes() = default;
  ReceivedBytes(const ReceivedBytes&) = delete;
  ReceivedBytes& operator=(const ReceivedBytes&) = delete;
  ~ReceivedBytes() {
    if (reference_.data != nullptr) messenger_->Release(peer_, reference_);
  }

  const std::byte* data() const {
    return reference_.data != nullptr ? reference_.data : copy_.data();
  }

 private:
  friend Fragment;

  Messenger* messenger_ = nullptr;
  int peer_ = 0;
  Reference reference_;
  PooledBytes copy_;
};

class Fragment final : public ListNode<Fragment>, private Listener {
 public:
  Fragment(Collectives& collectives, Descriptor& descriptor);

  Scheduler& scheduler() const { return scheduler_; }
  const Descriptor& descriptor() const { return *descriptor_; }
  const Piece& piece() const { return piece_; }

  // The part of a message or block that belongs to this piece. It may be short or empty.
  Convertor Window(const Convertor& whole) const {
    const size_t offset = std::min(piece_.offset, whole.size());
    return whole.Slice(offset, std::min(piece_.bytes, whole.size() - offset));
  }

  // `peer` is a rank of the world. Between two ranks, a piece's messages match in order.
  [[gnu::always_inline]] void Send(Step& step, int peer, const Convertor& data, Flow flow) {
    ++transfers_started_;
    if (flow == Flow::kFanOut && data.size() >= kMinPublishedBytes) return FanOut(step, peer, data);
    if (messenger_.TrySend(peer, match_key_, data)) return;
    StartSend(step, peer, data, flow);
  }
  // Once its sends have ended, and before a fan-out of other bytes. The end of a piece implies it.
  void EndFanOut() {
    if (fan_out_.data() != nullptr) fan_out_ = {};
  }
  // In a blocking call these two may wait a moment, so an algorithm sends first.
  void Receive(Step& step, int peer, const Convertor& data);
  // Receives a message that will only be read, so a published one is not copied.
  void ReceiveInPlace(Step& step, int peer, size_t bytes, ReceivedBytes& message);
  // out = mine op theirs, or theirs op mine, straight from the transport where it can be.
  void ReceiveAndCombine(Step& step, int peer, const std::byte* mine, Side side, std::byte* out,
                         size_t bytes);

  // out = left op right; `out` may be either.
  Task Combine(const std::byte* left, const std::byte* right, std::byte* out, size_t bytes);
  // A rank's own block. A large copy waits for the first pass of progress.
  [[gnu::always_inline]] Task Copy(const Convertor& source, const Convertor& destination) {
    if (source.size() != destination.size()) {
      ReportSizes(messenger_.rank(), source.size(), destination.size());
    } else if (source.size() > kMaxCopyInStartCall) {
      return CopyLater(source, destination);
    } else {
      destination.CopyFrom(source);
    }
    return {};
  }

  // Await this before work on so many bytes, to keep bulk copies out of the start call.
  static Defer LeaveStartCall(size_t bytes) { return Defer(bytes > kMaxCopyInStartCall); }

  // Null if there is no room. See publication.h.
  Publication Publish(size_t bytes) const {
    return bytes >= kMinPublishedBytes ? messenger_.Publish(bytes) : Publication();
  }

  PooledBytes Scratch(size_t bytes) const { return {scheduler_.blocks(), bytes}; }
  // One scratch buffer that lasts until the piece is done.
  std::byte* Spare(size_t bytes) { return (spare_ = Scratch(bytes)).data(); }

  void EnterLevel(Scope scope) {
    if (std::exchange(scope_, scope) != scope && tracer_ != nullptr) tracer_->OnLevel(*this);
  }

  // For reports.
  Scope scope() const { return scope_; }
  uint32_t transfers_started() const { return transfers_started_; }
  const IntrusiveList<Dependency, Dependency>& dependencies() const { return dependencies_; }

 private:
  static constexpr size_t kMaxCopyInStartCall = 8 << 10;
  static constexpr size_t kMinPublishedBytes = 256;  // Less travels well enough in a ring.

  friend Descriptor;
  friend FragmentSend;
  friend FragmentReceive;

  void OnDone() override;
  void FanOut(Step& step, int peer, const Convertor& data);
  void StartSend(Step& step, int peer, const Convertor& data, Flow flow);
  template <class Use>
  bool TryReceive(const Step& step, int peer, size_t bytes, const Use& use);
  void StartReceive(Step& step, int peer, const Convertor& data);
  void StartReceiveAndCombine(Step& step, int peer, const std::byte* mine, Side side,
                              std::byte* out, size_t bytes);
  FragmentReceive& NewReceive(Step& step, int peer, const Convertor& data);
  void Attach(Dependency& dependency, Step& step);
  void Detach(Dependency& dependency, const absl::Status& status);
  void ReportSizes(int peer, size_t sent, size_t expected);
  Task ReceiveThenCombine(int peer, const std::byte* mine, Side side, std::byte* out, size_t bytes);
  Task CombineByUser(const std::byte* left, const std::byte* right, std::byte* out, size_t bytes);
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
  Publication fan_out_;
  IntrusiveList<Dependency, Dependency> dependencies_;
  PooledBytes spare_;
};

}  // namespace tutti::core
