// The collectives, while the run is recorded or replayed. The translations say what each delivers.

#include "replay/collectives.h"

#include <optional>
#include <utility>

#include "absl/functional/function_ref.h"
#include "mpi/calls/forms.h"
#include "mpi/handles/topology.h"
#include "mpi/replay/state.h"

namespace tutti::core::mpi {
namespace {

std::optional<Membership> MembershipOf(MPI_Comm comm) {
  const auto stand_in = replaying->stand_ins.find(comm);
  if (stand_in != replaying->stand_ins.end()) return stand_in->second;
  int between_groups = 1;
  if (comm != MPI_COMM_NULL) PMPI_Comm_test_inter(comm, &between_groups);
  if (between_groups != 0) return std::nullopt;
  Membership own;
  PMPI_Comm_rank(comm, &own.rank);
  PMPI_Comm_size(comm, &own.size);
  return own;
}

// With payloads, the log has a communicator's neighbours at their first use, for a rank that is
// replayed alone. That rank needs to know only which blocks are filled.
std::shared_ptr<const Neighborhood> RecallNeighborhood(MPI_Comm comm) {
  const auto [known, is_new] = replaying->neighborhoods.try_emplace(comm);
  std::shared_ptr<const Neighborhood>& neighbors = known->second;
  if (!is_new) return neighbors;
  if (!TheJournal().alone()) neighbors = ReadNeighborhood(comm);
  if (TheJournal().header().payloads == 0) return neighbors;

  std::vector<int> sources = neighbors ? neighbors->sources : std::vector<int>();
  int degree = neighbors ? static_cast<int>(sources.size()) : -1;
  TheJournal().Recall({{&degree, 1}});
  if (degree < 0) return nullptr;
  sources.resize(degree);
  TheJournal().Recall({sources});
  if (TheJournal().alone()) neighbors = Neighborhood::OfGraph(kNobody, sources, {});
  return neighbors;
}

// A call on an intercommunicator or with bad arguments is only stamped.
template <auto kTranslate, bool kOnEdges, class... Arguments>
[[gnu::noinline]] Activity Describe(Entry entry, MPI_Comm comm, Arguments... arguments) {
  Activity activity = {.call = {.action = Action::kOther}};
  const std::optional<Membership> own = MembershipOf(comm);
  if (!own || (kOnEdges && !TheJournal().knows_topologies())) return activity;
  const std::shared_ptr<const Neighborhood> neighbors =
      kOnEdges ? RecallNeighborhood(comm) : nullptr;
  if (kOnEdges && neighbors == nullptr) return activity;
  const EngineGuard guard(session->scheduler);
  CallBuilder builder(*session, own->rank, own->size, NameOf(entry), neighbors.get());
  const Call call = kTranslate(builder, arguments...);
  if (!builder.error().ok()) return activity;
  activity.call = replay::CallEventOf(call, replaying->NumberOf(comm));
  if (TheJournal().has_payloads())
    activity.receive_area = replay::ReceiveAreaOf(call, own->rank, own->size);
  return activity;
}

// Each `call` passes the program's call on.
[[gnu::noinline]] int Run(Activity&& activity, absl::FunctionRef<int()> call) {
  TheJournal().Begin(activity);
  MPI_Status unused{};
  return Conclude(activity, TheJournal().alone() ? MPI_SUCCESS : call(), unused);
}

[[gnu::noinline]] int Start(Activity&& activity, MPI_Request* handle,
                            absl::FunctionRef<int()> call) {
  TheJournal().Begin(activity);
  const int code = TheJournal().alone() ? PostNothing(handle) : call();
  if (code == MPI_SUCCESS) *handle = replaying->requests.Issue(std::move(activity), *handle);
  return code;
}

[[gnu::noinline]] int Plan(Activity&& activity, MPI_Request* handle,
                           absl::FunctionRef<int()> call) {
  const int code = TheJournal().alone() ? MPI_SUCCESS : call();
  if (code != MPI_SUCCESS) return code;
  *handle = replaying->requests.IssuePersistent(
      std::move(activity), TheJournal().alone() ? MPI_REQUEST_NULL : *handle,
      [](int /*source*/, MPI_Request* running) { return PostNothing(running); });
  return code;
}

template <auto kTranslate, bool kOnEdges, template <class> class Passed>
struct Functions;

template <class... Arguments, Call (*kTranslate)(CallBuilder&, Arguments...), bool kOnEdges,
          template <class> class Passed>
struct Functions<kTranslate, kOnEdges, Passed> {
  static Activity ActivityOf(Entry entry, MPI_Comm comm, Passed<Arguments>... arguments) {
    return Describe<kTranslate, kOnEdges, Arguments...>(entry, comm, arguments...);
  }

  [[gnu::noinline]] static int Blocking(Entry entry, Passed<Arguments>... arguments,
                                        MPI_Comm comm) {
    return Run(ActivityOf(entry, comm, arguments...),
               [&] { return Below(entry, arguments..., comm); });
  }

  [[gnu::noinline]] static int Nonblocking(Entry entry, Passed<Arguments>... arguments,
                                           MPI_Comm comm, MPI_Request* handle) {
    return Start(ActivityOf(entry, comm, arguments...), handle,
                 [&] { return Below(entry, arguments..., comm, handle); });
  }

  [[gnu::noinline]] static int Persistent(Entry entry, Passed<Arguments>... arguments,
                                          MPI_Comm comm, MPI_Info info, MPI_Request* handle) {
    return Plan(ActivityOf(entry, comm, arguments...), handle,
                [&] { return Below(entry, arguments..., comm, info, handle); });
  }

  template <Entry kBlocking, Entry kNonblocking, Entry... kPersistent>
  static void Take() {
    Interpose<Blocking, kBlocking>();
    Interpose<Nonblocking, kNonblocking>();
    Interpose<Persistent, kPersistent...>();
  }
};

template <auto kTranslate, template <class> class Passed>
using LoggedGlobal = Functions<kTranslate, false, Passed>;
template <auto kTranslate, template <class> class Passed>
using LoggedOnEdges = Functions<kTranslate, true, Passed>;

}  // namespace

void InterposeCollectives() {
  ForEachCollective<LoggedGlobal>();
  if (TheJournal().knows_topologies() || !TheJournal().alone())
    ForEachNeighbourhoodCollective<LoggedOnEdges>();
}

}  // namespace tutti::core::mpi
