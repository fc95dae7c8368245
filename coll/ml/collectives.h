// One rank's collective engine: its teams, contexts and tuning, and the pools that calls draw on.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "base/object_pool.h"
#include "base/settings.h"
#include "coll/ml/algorithms/alone.h"
#include "coll/ml/call/collective_context.h"
#include "coll/ml/call/validation.h"
#include "coll/ml/plan/team.h"
#include "coll/ml/run/descriptor.h"
#include "coll/ml/run/observers.h"
#include "transport/messenger.h"

namespace tutti::core {

class Collectives {
 public:
  Collectives(Messenger& messenger, const Layout& layout, const Settings& settings)
      : messenger_(messenger),
        layout_(layout),
        reproducible_(settings.reproducible),
        host_stages_(messenger) {}

  // Every rank must have the same rules whenever it makes a call.
  void SetTuning(std::vector<Rule> rules);

  // Null takes them out again.
  void SetInspector(Inspector* inspector) { inspector_ = inspector; }
  void SetTracer(Tracer* tracer) { tracer_ = tracer; }
  void SetSampler(Sampler* sampler) { sampler_ = sampler; }

  // For the drop-in: whether any tuning rule gives calls to the native MPI, and whether one gives
  // this.
  bool has_native_rules() const { return std::ranges::any_of(tuning_, &Rule::native); }
  bool LeavesToNative(const CollectiveContext& context, const Call& call) const {
    return MethodFor(context, call, Measure(call, context.team().size()).selected).native;
  }

  LocalRef<CollectiveContext> NewCollectiveContext(const CompactList& world_ranks,
                                                   uint64_t context_id);
  // Over the same ranks. Takes the place of one call on `parent`.
  LocalRef<CollectiveContext> DeriveCollectiveContext(CollectiveContext& parent,
                                                      const char* call_name);
  const IntrusiveList<CollectiveContext, CollectiveContext>& contexts() const { return contexts_; }

  // Nonblocking, persistent and blocking: one descriptor serves all three.
  [[gnu::always_inline]] absl::StatusOr<Request*> Start(CollectiveContext& context,
                                                        const Call& call) {
    if (absl::Status refusal = Admit(context, call); !refusal.ok()) return refusal;
    return &Describe(ContextFor(context, call), call, CallForm::kNonblocking);
  }
  absl::StatusOr<Request*> Plan(CollectiveContext& context, const Call& call);
  [[gnu::always_inline]] absl::Status Run(CollectiveContext& context, const Call& call) {
    if (absl::Status refusal = Admit(context, call); !refusal.ok()) return refusal;
    if (context.team().size() == 1 && TryAtOnce(call)) return absl::OkStatus();
    Descriptor& descriptor = Describe(ContextFor(context, call), call, CallForm::kBlocking);
    if (descriptor.pending() || !descriptor.status().ok()) return AwaitAndRetire(descriptor);
    descriptor.Retire();
    return absl::OkStatus();
  }

 private:
  friend class Descriptor;
  friend class Fragment;
  friend FragmentSend;
  friend FragmentReceive;

  [[gnu::always_inline]] absl::Status Admit(const CollectiveContext& context,
                                            const Call& call) const {
    if (descriptors_.in_use() >= kMaxRequests) return TooManyRequests(call.name);
    return Validate(call, context.team().rank(), context.team().size());
  }
  // One rank needs a descriptor only to show the call to an observer, or to fail it.
  [[gnu::always_inline]] bool TryAtOnce(const Call& call) const {
    if (IsNeighborhood(call.collective) || inspector_ != nullptr || tracer_ != nullptr ||
        sampler_ != nullptr || !messenger_.failure().ok())
      return false;
    const auto [source, destination] = CopyOfOneRank(call);
    if (source.size() != destination.size()) return false;
    destination.CopyFrom(source);
    return true;
  }
  [[gnu::always_inline]] CollectiveContext& ContextFor(CollectiveContext& context,
                                                       const Call& call) {
    return IsNeighborhood(call.collective) ? EdgesOf(context) : context;
  }
  CollectiveContext& EdgesOf(CollectiveContext& context);
  [[gnu::always_inline]] Descriptor& Describe(CollectiveContext& context, const Call& call,
                                              CallForm form) {
    Descriptor& descriptor = descriptors_.Take(*this);
    descriptor.Prepare(context, call, form);
    return descriptor;
  }
  Method& MethodFor(const CollectiveContext& context, const Call& call, size_t bytes) const {
    const Ordering ordering = call.operation == nullptr ? Ordering::kAny
                              : reproducible_           ? Ordering::kReproducible
                              : IsIndivisible(call) && bytes >= kBytesPerExchange
                                  ? Ordering::kInPairs
                              : call.operation->commutative() ? Ordering::kAny
                                                              : Ordering::kRankOrder;
    return context.team().Choose(tuning_, call.collective, bytes, ordering);
  }
  absl::Status AwaitAndRetire(Descriptor& descriptor);
  LocalRef<CollectiveContext> Register(Team& team, uint64_t context_id);

  Messenger& messenger_;
  Inspector* inspector_ = nullptr;
  Tracer* tracer_ = nullptr;
  Sampler* sampler_ = nullptr;
  const Layout& layout_;
  const bool reproducible_;
  std::vector<Rule> tuning_;
  HostStages host_stages_;
  // The lists come before the pools, whose objects may still refer to their members.
  IntrusiveHash<Team> teams_;
  IntrusiveList<CollectiveContext, CollectiveContext> contexts_;
  ObjectPool<FragmentSend> sends_;
  ObjectPool<FragmentReceive> receives_;
  ObjectPool<Fragment> fragments_;
  ObjectPool<Descriptor> descriptors_;
};

}  // namespace tutti::core
