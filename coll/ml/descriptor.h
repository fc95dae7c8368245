// The message descriptor, which is the user's request for one collective call. It embeds its first
// fragment, so a small message is one pooled object. A large one borrows a few more, and each
// takes the next piece when it is through with one: so the levels work at the same time.
#pragma once

#include <array>
#include <vector>

#include "coll/ml/call.h"
#include "coll/ml/fragment.h"
#include "coll/ml/stream.h"
#include "coll/sched/scheduled_request.h"

namespace tutti::core {

class Collectives;

class Descriptor final : public ScheduledRequest {
 public:
  explicit Descriptor(Collectives& collectives);

  // Everything that a persistent request does only once.
  void Prepare(Stream& stream, const Call& call, Persistence persistence);

  const Call& call() const { return call_; }
  const Stream& stream() const { return *stream_; }
  const Team& team() const { return stream_->team(); }
  uint64_t sequence() const { return sequence_; }
  const Choice& choice() const { return choice_; }
  const Ladder& ladder() const { return *ladder_; }
  size_t unit_bytes() const { return unit_bytes_; }  // Data is cut only at multiples of this.

  // For reports.
  const IntrusiveList<Fragment, Fragment>& running_fragments() const { return running_; }
  uint64_t fragments_started() const { return next_.index; }

 private:
  friend class Fragment;

  void Launch() override;
  void Recycle() override;

  void KeepArguments();
  size_t Measure();
  bool MustConfirm();
  Task InspectFirst();
  void StartFragments();
  bool CutNextPiece(Piece& piece);
  void Feed(Fragment& fragment);
  void Conclude();
  void MoveShareToFront();

  Collectives& collectives_;
  Call call_;
  LocalRef<Stream> stream_;
  Choice choice_;
  const Ladder* ladder_ = nullptr;
  Kernel kernel_ = nullptr;
  size_t unit_bytes_ = 1;
  size_t length_ = 0;  // Of the message, or of the longest block.
  size_t piece_bytes_ = 0;

  uint64_t sequence_ = 0;
  bool synchronous_ = false;
  Piece next_;
  IntrusiveList<Fragment, Fragment> running_;
  Fragment first_;

  Ref<Operation> kept_operation_;
  std::array<Ref<Datatype>, 2> kept_types_;
  std::vector<Datatype::Block> kept_blocks_;
  std::vector<Ref<Datatype>> kept_block_types_;
};

}  // namespace tutti::core
