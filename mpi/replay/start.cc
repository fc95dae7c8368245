#include "mpi/replay/start.h"

#include <string>
#include <utility>

#include "mpi/replay/state.h"
#include "replay/open_journal.h"
#include "replay/stop.h"

namespace tutti::core::mpi {
namespace {

int Refuse(Entry entry) {
  replay::Stop(std::string(NameOf(entry)) + " cannot be recorded or replayed");
}

void InterposeCalls() {
  InterposeMessages();
  InterposeRequestCalls();
  InterposeCompletionCalls();
  InterposeCollectives();
  InterposeCommunicators();
  using enum Entry;
  Interpose<Refuse, MPI_Isendrecv, MPI_Isendrecv_c, MPI_Isendrecv_replace, MPI_Isendrecv_replace_c,
            MPI_Request_get_status_any, MPI_Request_get_status_all, MPI_Request_get_status_some>();
}

}  // namespace

absl::Status OpenReplay(const Settings& settings, OutOfBand& out_of_band) {
  auto journal = replay::OpenJournal(settings, replay::Interface::kMpi, out_of_band);
  if (!journal.ok() || !*journal) return journal.status();
  replaying.emplace(**std::move(journal));
  return absl::OkStatus();
}

void InterposeReplay() {
  if (!replaying) return;
  replaying->below = *targets;
  InterposeCalls();
  if (TheJournal().alone()) BarOtherCalls();
}

void WatchThreadsInReplay() {
  if (replaying && !std::exchange(replaying->multithreaded, true)) InterposeCalls();
}

void StopReplay() {
  if (!replaying) return;
  TheJournal().Finish();
  *targets = replaying->below;
  replaying.reset();
}

}  // namespace tutti::core::mpi
