// Recording and replay of an MPI program. The files of this folder put a function of their own in
// front of each one in the table of targets, and only when a setting asks. They run without the
// engine lock.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <thread>

#include "coll/ml/call/neighborhood.h"
#include "mpi/native.h"
#include "mpi/replay/requests.h"
#include "replay/journal.h"

namespace tutti::core::mpi {

using replay::Action;
using replay::Activity;

struct Membership {
  int rank = 0;
  int size = 0;
};

struct Replay {
  explicit Replay(replay::Journal opened);

  int NumberOf(MPI_Comm comm) { return comm == MPI_COMM_WORLD ? 0 : LookUp(comm); }
  [[gnu::noinline]] int LookUp(MPI_Comm comm);

  replay::Journal journal;
  FunctionTable below{};  // The table of targets as it was.
  bool multithreaded = false;
  std::atomic<std::thread::id> caller;  // See ExclusiveCall.
  TrackedRequests requests;
  std::map<MPI_Comm, int> numbers;
  int last_number = 0;
  // A rank that is alone has communicators of one member, which stand in for these.
  std::map<MPI_Comm, Membership> stand_ins;
  std::map<MPI_Comm, std::shared_ptr<const Neighborhood>> neighborhoods;
};

// Or recording. It has a fixed address, so that a call need not load one before it can log. And it
// is not destroyed at exit, when the program may have yet to finalize.
class ReplayPlace {
 public:
  constexpr ReplayPlace() : replay_() {}
  ~ReplayPlace() {}  // NOLINT(modernize-use-equals-default): that one would be deleted.

  constexpr std::optional<Replay>& get() { return replay_; }

 private:
  union {
    std::optional<Replay> replay_;
  };
};
inline constinit ReplayPlace replay_place;
inline constexpr std::optional<Replay>& replaying = replay_place.get();

inline replay::Journal& TheJournal() { return replaying->journal; }

template <class... Arguments>
int Below(Entry entry, Arguments... arguments) {
  return CallIn(replaying->below, entry, arguments...);
}

// One thread's call, with those that its callbacks make. Stops the process if two overlap.
class ExclusiveCall {
 public:
  explicit ExclusiveCall(Entry entry) : outermost_(replaying->multithreaded && Take(entry)) {}
  ExclusiveCall(const ExclusiveCall&) = delete;
  ExclusiveCall& operator=(const ExclusiveCall&) = delete;
  ~ExclusiveCall() {
    if (outermost_) replaying->caller.store({}, std::memory_order_release);
  }

 private:
  static bool Take(Entry entry);

  const bool outermost_;
};

template <Entry kEntry, auto kFunction, class... Arguments>
[[gnu::noinline]] int AsEntry(Arguments... arguments) {
  return kFunction(kEntry, arguments...);
}

template <Entry kEntry, auto kFunction, class... Arguments>
int Exclusively(Arguments... arguments) {
  const ExclusiveCall turn(kEntry);
  return AsEntry<kEntry, kFunction>(arguments...);
}

// Puts `kFunction`, which takes the entry and then the call's arguments, in front of `kEntries`.
template <auto kFunction, Entry... kEntries>
void Interpose() {
  []<class... Arguments>(int (*)(Entry, Arguments...)) {
    (SetTarget(kEntries, replaying->multithreaded ? Exclusively<kEntries, kFunction, Arguments...>
                                                  : AsEntry<kEntries, kFunction, Arguments...>),
     ...);
  }(kFunction);
}

// From the native MPI's special ranks and tags to the log's, and back.
inline int LoggedPeer(int peer) {
  if (peer == MPI_ANY_SOURCE) return replay::kAny;
  return peer == MPI_PROC_NULL ? replay::kNoPeer : peer;
}
inline int LoggedTag(int tag) { return tag == MPI_ANY_TAG ? replay::kAny : tag; }
inline int NativeTag(int tag) { return tag == replay::kAny ? MPI_ANY_TAG : tag; }
inline int NativePeer(int peer) {
  if (peer == replay::kAny) return MPI_ANY_SOURCE;
  return peer == replay::kNoPeer ? MPI_PROC_NULL : peer;
}

// `code` is what the native MPI returned for the activity.
replay::Outcome OutcomeOf(const Activity& activity, int code, const MPI_Status& status);

// What the native MPI's own MPI_Get_count reads, at several times the cost.
inline uint64_t BytesIn(const MPI_Status& status) {
#ifdef OPEN_MPI
  return status._ucount;
#elif defined(MPICH_VERSION)
  const uint64_t high = static_cast<uint32_t>(status.count_hi_and_cancelled) >> 1;
  return high << 32 | static_cast<uint32_t>(status.count_lo);
#else
  MPI_Count bytes = 0;  // The standard ABI does not say where it lies.
  PMPI_Get_count_c(&status, MPI_BYTE, &bytes);
  return bytes;
#endif
}

inline replay::Outcome OutcomeOf(const MPI_Status& status) {
  return {.source = LoggedPeer(status.MPI_SOURCE),
          .tag = LoggedTag(status.MPI_TAG),
          .bytes = BytesIn(status)};
}

// Ends the activity's run, and returns the code for the program. `status` is the native MPI's, and
// is corrected where the log stood in for the native MPI.
int Conclude(const Activity& activity, int code, MPI_Status& status);

// Where the native MPI is to put a status that the program may not want.
class StatusSlot {
 public:
  explicit StatusSlot(MPI_Status* wanted) : status_(wanted == MPI_STATUS_IGNORE ? own_ : *wanted) {}
  MPI_Status* get() const { return &status_; }

 private:
  MPI_Status own_{};
  MPI_Status& status_;
};

// Each puts its file's functions in the table of targets.
void InterposeMessages();
void InterposeRequestCalls();
void InterposeCompletionCalls();
void InterposeCollectives();
void InterposeCommunicators();

// From now on, a call that would need the other ranks stops the process.
void BarOtherCalls();

}  // namespace tutti::core::mpi
