#include "mpi/calls/compare.h"

#include <mpi.h>

#include <memory>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "diagnostics/profile/comparison.h"
#include "mpi/calls/completion_forms.h"
#include "mpi/calls/forms.h"
#include "mpi/session.h"

namespace tutti::core::mpi {
namespace {

using SamplePointer = std::shared_ptr<Comparison::Sample>;

struct ComparedCalls {
  ComparedCalls(const std::string& native_mpi, bool several_threads)
      : comparison(session->engine, native_mpi, several_threads) {}

  Comparison comparison;
  const FunctionTable below = *targets;
  std::unordered_map<MPI_Request, SamplePointer> pending;
};

ComparedCalls* compared = nullptr;  // The engine owns it.

struct TimedCall {
  Ticks start = ReadTicks();
  SamplePointer sample;  // Null if the call is not compared.
};

thread_local TimedCall* timed_call = nullptr;

// `handle` is null for a blocking call.
[[gnu::noinline]] int TimeCollective(const MPI_Request* handle, PassOn pass_on) {
  TimedCall timed;
  const absl::Cleanup restore = [outer = std::exchange(timed_call, &timed)] { timed_call = outer; };
  const int code = pass_on(compared->below);
  const Ticks end = ReadTicks();
  if (timed.sample == nullptr) return code;
  const EngineGuard guard(session->scheduler);
  const SamplePointer sample = std::move(timed.sample);
  sample->Charge(end - timed.start);
  if (handle != nullptr && code == MPI_SUCCESS) compared->pending[*handle] = sample;
  return code;
}

// The time counts for the first compared collective among the requests.
[[gnu::noinline]] int TimeCompletion(const Completing& given) {
  MPI_Request* handles = given.handles;
  // They are taken out, since another thread may get a handle as soon as it is free.
  std::vector<std::pair<int, SamplePointer>> taken;
  if (handles != nullptr) {
    const EngineGuard guard(session->scheduler);
    for (int i = 0; i < given.count && !compared->pending.empty(); ++i) {
      if (auto node = compared->pending.extract(handles[i]))
        taken.emplace_back(i, std::move(node.mapped()));
    }
  }
  if (taken.empty()) return given.PassTo(compared->below);
  const Ticks start = ReadTicks();
  const int code = given.PassTo(compared->below);
  const Ticks end = ReadTicks();
  const EngineGuard guard(session->scheduler);
  taken.front().second->Charge(end - start);
  for (const auto& [index, sample] : std::exchange(taken, {})) {
    if (handles[index] != MPI_REQUEST_NULL) compared->pending[handles[index]] = sample;
  }
  return code;
}

struct Timer {
  static bool Takes(Collective collective, CallForm form) {
    return !IsNeighborhood(collective) && form != CallForm::kPersistent;
  }

  template <bool>
  static int Handle(const Invocation& given, PassOn pass_on) {
    return TimeCollective(given.request, pass_on);
  }
};

}  // namespace

void InterposeComparison(const std::string& native_mpi) {
  if (!session->engine.settings().compare) return;
  int level = MPI_THREAD_SINGLE;
  PMPI_Query_thread(&level);
  const EngineGuard guard(session->scheduler);
  const auto state = std::make_shared<ComparedCalls>(native_mpi, level == MPI_THREAD_MULTIPLE);
  session->engine.Keep(state);
  compared = state.get();
  TakeCollectives<Timer>();
  TakeCompletionCalls<TimeCompletion>();
}

bool IsNativeTurn(CollectiveContext& context, const Call& call, CallForm form) {
  if (timed_call == nullptr || timed_call->sample != nullptr) return false;
  timed_call->sample = compared->comparison.Assign(context, call, form);
  if (timed_call->sample == nullptr || !timed_call->sample->native()) return false;
  timed_call->start = ReadTicks();  // The native MPI is not charged for Tutti's look at the call.
  return true;
}

}  // namespace tutti::core::mpi
