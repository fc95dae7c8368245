// One rank's collective engine: its teams, streams and tuning, and the pools that calls draw on.
#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "base/object_pool.h"
#include "base/settings.h"
#include "coll/ml/descriptor.h"
#include "coll/ml/observers.h"
#include "coll/ml/stream.h"
#include "coll/ml/team.h"
#include "coll/ml/validation.h"
#include "transport/messenger.h"

namespace tutti::core {

class Collectives {
 public:
  Collectives(Messenger& messenger, const Layout& layout, const Settings& settings)
      : messenger_(messenger), layout_(layout), reproducible_(settings.reproducible) {}

  // Every rank must have the same rules whenever it makes a call.
  void SetTuning(std::vector<Rule> rules);

  // Null takes them out again.
  void SetInspector(Inspector* inspector) { inspector_ = inspector; }
  void SetTracer(Tracer* tracer) { tracer_ = tracer; }

  LocalRef<Stream> NewStream(std::span<const int> world_ranks, uint64_t context);
  // Over the same ranks. Takes the place of one call on `parent`.
  LocalRef<Stream> DeriveStream(Stream& parent, const char* call_name);
  const IntrusiveList<Stream, Stream>& streams() const { return streams_; }

  // Nonblocking, persistent and blocking: one descriptor serves all three.
  [[gnu::always_inline]] absl::StatusOr<Request*> Start(Stream& stream, const Call& call) {
    if (absl::Status refusal = Admit(stream, call); !refusal.ok()) return refusal;
    return &Describe(stream, call, CallForm::kNonblocking);
  }
  absl::StatusOr<Request*> Plan(Stream& stream, const Call& call);
  [[gnu::always_inline]] absl::Status Run(Stream& stream, const Call& call) {
    if (absl::Status refusal = Admit(stream, call); !refusal.ok()) return refusal;
    Descriptor& descriptor = Describe(stream, call, CallForm::kBlocking);
    if (descriptor.pending() || !descriptor.status().ok()) return AwaitAndRetire(descriptor);
    descriptor.Retire();
    return absl::OkStatus();
  }

 private:
  friend class Descriptor;
  friend class Fragment;
  friend FragmentSend;
  friend FragmentReceive;

  [[gnu::always_inline]] absl::Status Admit(const Stream& stream, const Call& call) const {
    if (descriptors_.in_use() >= kMostRequests) return TooManyRequests(call.name);
    return Validate(call, stream.team().rank(), stream.team().size());
  }
  [[gnu::always_inline]] Descriptor& Describe(Stream& stream, const Call& call, CallForm form) {
    Descriptor& descriptor = descriptors_.Take(*this);
    descriptor.Prepare(stream, call, form);
    return descriptor;
  }
  absl::Status AwaitAndRetire(Descriptor& descriptor);
  LocalRef<Stream> Register(Team& team, uint64_t context);

  Messenger& messenger_;
  Inspector* inspector_ = nullptr;
  Tracer* tracer_ = nullptr;
  const Layout& layout_;
  const bool reproducible_;
  uint64_t fan_outs_ = 0;
  std::vector<Rule> tuning_;
  // The lists come before the pools, whose objects may still refer to their members.
  IntrusiveList<Team, Team> teams_;
  IntrusiveList<Stream, Stream> streams_;
  ObjectPool<FragmentSend> sends_;
  ObjectPool<FragmentReceive> receives_;
  ObjectPool<Fragment> fragments_;
  ObjectPool<Descriptor> descriptors_;
};

}  // namespace tutti::core
