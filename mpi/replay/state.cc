#include "mpi/replay/state.h"

#include <string>
#include <utility>

#include "replay/stop.h"

namespace tutti::core::mpi {

Replay::Replay(replay::Journal opened) : journal(std::move(opened)) {
  int level = MPI_THREAD_SINGLE;
  PMPI_Query_thread(&level);
  multithreaded = level == MPI_THREAD_MULTIPLE;
  if (journal.alone()) {
    stand_ins[MPI_COMM_WORLD] = {journal.header().rank, journal.header().ranks};
  }
}

int Replay::LookUp(MPI_Comm comm) {
  const auto [entry, fresh] = numbers.try_emplace(comm);
  if (fresh) entry->second = ++last_number;
  return entry->second;
}

bool ExclusiveCall::Take(Entry entry) {
  const std::thread::id self = std::this_thread::get_id();
  std::thread::id holder;
  if (replaying->caller.compare_exchange_strong(holder, self)) return true;
  if (holder == self) return false;
  replay::Stop("rank " + std::to_string(TheJournal().header().rank) + " called " + NameOf(entry) +
               " while another thread was in MPI; concurrent calls cannot be recorded or replayed");
}

replay::Outcome OutcomeOf(const Activity& activity, int code, const MPI_Status& status) {
  replay::Outcome outcome;
  if (code != MPI_SUCCESS) PMPI_Error_class(code, &outcome.error);
  const bool has_status = outcome.error == MPI_SUCCESS || outcome.error == MPI_ERR_TRUNCATE;
  if (!has_status || activity.call.action > Action::kMatchedReceive) return outcome;
  int cancelled = 0;
  if (activity.cancelling) PMPI_Test_cancelled(&status, &cancelled);
  outcome.cancelled = cancelled != 0;
  if (outcome.cancelled) return outcome;
  replay::Outcome received = OutcomeOf(status);
  received.error = outcome.error;
  return received;
}

int Conclude(const Activity& activity, int code, MPI_Status& status) {
  replay::Journal& journal = TheJournal();
  const replay::Outcome outcome = journal.Conclude(activity, OutcomeOf(activity, code, status));
  if (!journal.alone() && !activity.withdrawn) return code;
  status.MPI_SOURCE = NativePeer(outcome.source);
  status.MPI_TAG = NativeTag(outcome.tag);
  PMPI_Status_set_elements_x(&status, MPI_BYTE, static_cast<MPI_Count>(outcome.bytes));
  PMPI_Status_set_cancelled(&status, outcome.cancelled ? 1 : 0);
  return outcome.error;
}

}  // namespace tutti::core::mpi
