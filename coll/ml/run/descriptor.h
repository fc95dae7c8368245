// The message descriptor, which is the user's request for one collective call. It embeds its first
// fragment, so a small message is one pooled object. A large one borrows a few more, and each
// takes the next piece when it is through with one: so the stages work at the same time.
#pragma once

#include "coll/ml/call/call.h"
#include "coll/ml/call/collective_context.h"
#include "coll/ml/call/kept_arguments.h"
#include "coll/ml/run/fragment.h"
#include "coll/ml/run/observers.h"
#include "coll/sched/scheduled_request.h"
#include "datatype/combiner.h"

namespace tutti::core {

class Collectives;

class Descriptor final : public ScheduledRequest {
 public:
  explicit Descriptor(Collectives& collectives);

  // Everything that a persistent request does only once. Any other is started too. The inline part
  // is what a caller that knows its collective can fold, with the call still in registers.
  [[gnu::always_inline]] void Prepare(CollectiveContext& context, const Call& call, CallForm form) {
    call_.CopyFields(call);
    kept_.Keep(call_);
    size_ = Measure(call, context.team().size());
    ChooseAndStart(context, form);
  }

  const Call& call() const { return call_; }
  CollectiveContext& context() const { return *context_; }
  const Team& team() const { return context_->team(); }
  uint64_t sequence() const { return sequence_; }
  CallForm form() const { return form_; }
  CallSize size() const { return size_; }
  CallSample* sample() const { return sample_; }  // Null unless it is pending, under a profile.
  const Choice& choice() const { return method_->choice; }
  const RankMap& map() const { return *method_->map; }
  // A hash of the arguments that all ranks must share.
  uint16_t signature() const { return signature_; }
  // Only a block's two ends know its size. There may then be room for more than is sent.
  bool has_private_sizes() const {
    return HasUnequalBlocks(call_.collective) && !IsSelectedBySize(call_.collective);
  }

  // For the algorithms in stages.
  bool in_one_piece() const { return in_one_piece_; }
  const HostGrid& grid() const { return *method_->grid; }
  const NetworkPlan& network() const { return method_->network; }
  PlanCache& plans() const { return method_->plans; }
  Turn& turn() const { return turn_; }
  PieceId IdOf(uint64_t piece) const { return context_->IdOf(sequence_, piece); }

  bool has_user_operation() const { return combiner() == nullptr && call_.operation != nullptr; }
  // Null unless the operation is predefined.
  const Combiner* combiner() const { return combiner_.kernel != nullptr ? &combiner_ : nullptr; }
  // Where this rank's share of a reduce-scatter goes.
  Convertor ReductionShare() const;
  // Data is cut only at multiples of this.
  size_t unit_bytes() const {
    if (call_.operation == nullptr) return 1;
    return IsIndivisible(call_) ? size_.length : call_.operation->UnitBytes(*call_.receive.type);
  }

  // For reports.
  const IntrusiveList<Fragment, Fragment>& running_fragments() const { return running_; }
  uint64_t fragments_started() const { return next_.index; }

 private:
  friend class Fragment;

  void Launch() override;
  void Recycle() override;

  void ChooseAndStart(CollectiveContext& context, CallForm form);
  // Every rank can tell that no byte moves, so any of them may leave the call out.
  bool is_empty() const { return size_.length == 0 && IsSelectedBySize(call_.collective); }
  uint16_t Sign() const;
  void LaunchObserved();
  Task InspectFirst();
  void StartFragments();
  void StartPipeline();
  bool CutNextPiece(Piece& piece);
  bool Run(Fragment& fragment, const Piece& piece);
  void Feed(Fragment& fragment);
  void Dismiss(Fragment& fragment);
  void EndPiece(Fragment& fragment);
  void Conclude();
  void MoveShareToFront();

  Collectives& collectives_;
  Call call_;
  LocalRef<CollectiveContext> context_;
  LocalRef<Method> method_;
  CallSize size_{};
  CallForm form_ = CallForm::kBlocking;
  bool in_one_piece_ = false;
  uint16_t signature_ = 0;

  Combiner combiner_;
  // In place, the front of a reduce-scatter's buffer is input until all fragments are through.
  PooledBytes share_;
  uint64_t sequence_ = 0;
  CallSample* sample_ = nullptr;
  Piece next_;
  IntrusiveList<Fragment, Fragment> running_;
  mutable Turn turn_;
  Fragment first_;
  KeptArguments kept_;
};

}  // namespace tutti::core
