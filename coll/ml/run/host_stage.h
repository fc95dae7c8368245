// What the ranks of one host do for one piece of a call, directly on their boards.
//
// It runs the piece's passes (pass.h). A rank posts what it holds, polls the flags of its sources,
// and assembles what it holds next from their posts. Nothing is matched or queued.
//
// A rank that has no room posts by messages instead, and decides that alone. So a reader that has
// waited for a while also posts a receive for each missing post, which it withdraws if the flag
// comes. Those receives also tell the transport, and the watchdog, whom the piece waits for.
#pragma once

#include <coroutine>
#include <span>
#include <vector>

#include "coll/ml/plan/pass.h"
#include "coll/ml/run/dependency.h"
#include "coll/ml/run/gate.h"
#include "coll/ml/run/packed_view.h"
#include "coll/sched/task.h"
#include "transport/messenger.h"

namespace tutti::core {

class Fragment;
class HostStages;

// The receive for a post that may come as a message.
struct Cover final : Incoming, Dependency {
  void Finish(const absl::Status& status) override;
  const Transfer& transfer() const override { return *this; }
  bool is_send() const override { return false; }

  PooledBytes bytes;
};

class HostStage final : public ListNode<HostStage>, private Resumable {
 public:
  HostStage(Fragment& fragment, HostStages& all);

  Fragment& fragment() const { return fragment_; }
  Scheduler& scheduler() const { return scheduler_; }
  const HostGrid& grid() const;
  // Then the bytes that were collected mean nothing.
  bool failed() const { return !messenger_.failure().ok(); }

  // Await it first. `room` is what this rank's posts will take, and `bytes` what it may move at
  // once.
  auto Enter(size_t room, size_t bytes) {
    struct Awaiter : std::suspend_always {
      bool await_ready() const { return stage.TryEnterAtOnce(); }
      void await_suspend(std::coroutine_handle<> waiter) const { stage.QueueUp(waiter); }
      HostStage& stage;
    };
    room_ = room;
    bytes_ = bytes;
    return Awaiter{{}, *this};
  }
  // Await it last.
  Step& sends() { return sends_; }

  // This rank's bytes from `first` on.
  void Hold(const std::byte* bytes, size_t first = 0) {
    held_ = Convertor::Displace(bytes, -static_cast<ptrdiff_t>(first));
    view_ = nullptr;
  }
  // The view lasts as long as the piece.
  void Hold(const PackedView& view, Extent mine) {
    if (const std::byte* bytes = view.AddressOf(mine.first)) return Hold(bytes, mine.first);
    view_ = &view;
    viewed_ = mine;
  }
  const std::byte* held(size_t offset) const {
    return Convertor::Displace(held_, static_cast<ptrdiff_t>(offset));
  }
  // On a rank that will get all the bytes: passes then leave theirs in `output`, if they can.
  void WorkIn(const PackedView& output) { home_ = output.AddressOf(0); }

  // For an algorithm that plans as it goes. The pass is valid until the next.
  Pass& NextPass() {
    next_pass_.Begin(grid(), steps_++);
    return next_pass_;
  }

  // Posts, and goes on when the sources' posts have come.
  auto Collect(const Pass& pass) {
    struct Awaiter : std::suspend_always {
      bool await_ready() const { return stage.TryCollect(); }
      void await_suspend(std::coroutine_handle<> waiter) const { stage.Suspend(waiter); }
      HostStage& stage;
    };
    Post(pass);
    return Awaiter{{}, *this};
  }
  // The same between hosts, by messages.
  Step& Cross(const Pass& pass);
  // Then the bytes of each source.
  std::span<const std::byte* const> collected() const {
    return {collected_.data(), pass_->sources.size()};
  }
  // With a user's operation this comes next. It leaves each result in its first operand's place.
  Task CombineByUser();
  // Either of these follows.
  void AssembleAndHold();
  void AssembleIn(const PackedView& output);

  // It lasts as long as the piece.
  std::byte* Scratch(size_t bytes);
  template <class T>
  std::span<T> ScratchArray(size_t count) {
    return {reinterpret_cast<T*>(Scratch(count * sizeof(T))), count};
  }

 private:
  friend class Descriptor;
  friend HostStages;

  bool TryEnterAtOnce();
  bool TryEnter();
  void QueueUp(std::coroutine_handle<> waiter);
  void Leave();

  void BeginPass(const Pass& pass);
  void Post(const Pass& pass);
  void CopyHeld(std::byte* to, Stores stores);
  void PostByMessages();
  void LayOutHeld();

  bool HaveAllCome() const;
  bool TryCollect();
  void Suspend(std::coroutine_handle<> waiter);
  bool Poll();
  bool PollWithCovers();
  void OpenAll();
  const std::byte* Open(const Pass::Source& source);
  const std::byte* TakeMessage(const Pass::Source& source, Cover& cover);
  const std::byte* Refuse(const Pass::Source& source, size_t sent, size_t expected);

  std::byte* PlaceFor(Extent bytes) {
    return home_ != nullptr ? home_ + bytes.first : Scratch(bytes.size());
  }
  void Interleave(std::byte* table) const;

  Fragment& fragment_;
  HostStages& all_;
  Messenger& messenger_;
  Scheduler& scheduler_;
  size_t room_ = 0;
  size_t bytes_ = 0;

  uint64_t tag_ = 0;
  size_t index_ = 0;
  uint16_t signature_ = 0;
  int lease_ = Board::kNoLease;
  unsigned steps_ = 0;
  unsigned steps_posted_ = 0;  // A bit for each.
  size_t readers_ = 0;

  const std::byte* held_ = nullptr;   // Where byte 0 would lie.
  const PackedView* view_ = nullptr;  // In its place, for bytes that do not lie end to end.
  Extent viewed_;
  std::byte* home_ = nullptr;
  std::byte* landing_ = nullptr;  // Where a crossing's messages have been received in place.

  const Pass* pass_ = nullptr;
  unsigned polls_left_ = 0;  // Before covers are posted.
  std::vector<const std::byte*> collected_;
  std::vector<Cover*> covers_;  // By source; empty until they are posted.
  // They are released at the end, since the rank may hold their bytes where they lie.
  std::vector<Board::Reading> readings_;
  size_t reading_count_ = 0;

  Step sends_;
  Step crossing_;
  std::vector<PooledBytes> scratch_;
  size_t small_scratch_used_ = 0;
  alignas(kCacheLine) std::array<std::byte, 4 * kCacheLine> small_scratch_;
  Pass next_pass_;
};

// Polls for the pieces that wait for posts or at a gate.
class HostStages final : public ProgressSource {
 public:
  explicit HostStages(Messenger& messenger) : messenger_(messenger) {
    messenger.scheduler().AddSource(*this);
  }

  bool Poll() override;
  void OnStall(Duration stalled) override;
  std::optional<int> Arm() override;

 private:
  friend HostStage;

  bool Admit(Gate& gate);
  bool CoverAll();

  Messenger& messenger_;
  IntrusiveList<HostStage, HostStage> collecting_;
  IntrusiveList<Gate, Gate> closed_gates_;
  ObjectPool<Cover> covers_;
  bool expects_messages_ = false;  // The last post that was slow to come was a message.
};

}  // namespace tutti::core
