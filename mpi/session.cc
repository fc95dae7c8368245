#include "mpi/session.h"

#include "comm/engine.h"

namespace tutti::core::mpi {

Session::Session(Engine& started, MPI_Comm quiet)
    : engine(started),
      scheduler(engine.scheduler()),
      completion(engine.completion()),
      counting(engine.settings().stats && engine.world().rank() == 0),
      tokens(scheduler),
      communicators(engine),
      datatypes(scheduler, quiet),
      operations(scheduler),
      duplications(engine, communicators),
      host_completion(completion, scheduler, duplications, quiet),
      null_request(engine.plain_requests().null()) {
  MPI_Request none = MPI_REQUEST_NULL;
  PMPI_Wait(&none, &empty_status);
  empty_status.MPI_ERROR = MPI_SUCCESS;
  const Visit visit(scheduler);
  scheduler.SetFootprintHook([this](Footprint& footprint) { AddTo(footprint); });
}

Session::~Session() {
  const Visit visit(scheduler);
  scheduler.SetFootprintHook(nullptr);
}

void Session::AddTo(Footprint& footprint) {
  // A template cannot be marked as kept warm, and a function does not know its length.
  constexpr size_t kStartCodeBytes = 3584;
  footprint.AddRange(reinterpret_cast<const void*>(last_start), kStartCodeBytes);
  footprint.AddRange(jumps.data(), jumps.size());
  footprint.Add(*targets);
  footprint.Add(kEntryNames);
  footprint.Add(session);
  footprint.AddRange(this, sizeof *this - sizeof usage);
  footprint.Add(engine);
  tokens.ForFirstIssued([&](const Token& token) {
    footprint.Add(token);
    footprint.AddRange(communicators.Find(token.comm), sizeof(Communicator));
  });
}

absl::Status Session::AwaitAllRanks() {
  const Visit visit(scheduler);
  return engine.world().Run({.collective = Collective::kBarrier, .name = "MPI_Finalize"});
}

int Session::Fail(MPI_Comm comm, const absl::Status& error) {
  if (communicators.Find(comm) == nullptr) comm = MPI_COMM_WORLD;
  const Excursion outside(scheduler);
  return Raise(comm, error);
}

}  // namespace tutti::core::mpi
