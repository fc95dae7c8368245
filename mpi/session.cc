#include "mpi/session.h"

#include "comm/engine.h"
#include "mpi/calls/compare.h"

namespace tutti::core::mpi {

Session::Session(Engine& started, MPI_Comm quiet, Driver its_driver)
    : engine(started),
      scheduler(engine.scheduler()),
      completion(engine.completion()),
      counting(engine.settings().stats && engine.world().rank() == 0),
      driver(its_driver),
      interleaves(driver != Driver::kNativeHook && scheduler.crowded()),
      looks_closer(engine.settings().compare || engine.collectives().has_native_rules()),
      tokens(scheduler),
      communicators(engine),
      datatypes(scheduler, quiet),
      operations(scheduler),
      alias_check(scheduler),
      progress(scheduler, quiet, driver == Driver::kNativeHook),
      blocking_calls(engine, communicators) {
  MPI_Request none = MPI_REQUEST_NULL;
  PMPI_Wait(&none, &empty_status);
  empty_status.MPI_ERROR = MPI_SUCCESS;
}

bool Session::Diverts(CollectiveContext& context, const Call& call, CallForm form) {
  if (skipped_.erase({context.id(), context.sequence, call.collective, call.root}) != 0) {
    --context.sequence;
  }
  return engine.collectives().LeavesToNative(context, call) || IsNativeTurn(context, call, form);
}

void Session::Skip(CollectiveContext& context, const Call& call, CallForm form) {
  const bool others_go_to_engine = Serves(call, form, context.team()) &&
                                   !engine.settings().compare &&
                                   !engine.collectives().LeavesToNative(context, call);
  if (!others_go_to_engine) return;
  skipped_.emplace(context.id(), ++context.sequence, call.collective, call.root);
  looks_closer = true;
}

absl::Status Session::AwaitAllRanks() {
  const EngineGuard guard(scheduler);
  engine.EndRun();
  return engine.world().Run({.collective = Collective::kBarrier, .name = "MPI_Finalize"});
}

int Session::Fail(MPI_Comm comm, const absl::Status& error) {
  if (communicators.Find(comm) == nullptr) comm = MPI_COMM_WORLD;
  const ScopedUnlock unlocked(scheduler);
  return Raise(comm, error);
}

int Session::FailForLackOfMemory(MPI_Comm comm) {
  const EngineGuard guard(scheduler);
  scheduler.NoteOutOfMemory();
  scheduler.Advance();
  return Fail(comm, engine.messenger().failure());
}

}  // namespace tutti::core::mpi
