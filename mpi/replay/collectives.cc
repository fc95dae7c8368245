// The collectives, while the run is recorded or replayed. Their translation says what each
// delivers.

#include "replay/collectives.h"

#include <optional>
#include <utility>

#include "mpi/calls/call_builder.h"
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
Activity Describe(const Invocation& given) {
  Activity activity = {.call = {.action = Action::kOther}};
  const std::optional<Membership> own = MembershipOf(given.comm);
  const bool on_edges = IsNeighborhood(given.collective);
  if (!own || (on_edges && !TheJournal().knows_topologies())) return activity;
  const std::shared_ptr<const Neighborhood> neighbors =
      on_edges ? RecallNeighborhood(given.comm) : nullptr;
  if (on_edges && neighbors == nullptr) return activity;
  const EngineGuard guard(session->scheduler);
  CallBuilder builder(*session, own->rank, own->size, NameOf(given.entry), neighbors.get());
  BlockLists lists;
  const Call call = builder.Translate(given, lists);
  if (!builder.error().ok()) return activity;
  activity.call = replay::CallEventOf(call, replaying->NumberOf(given.comm));
  if (TheJournal().has_payloads())
    activity.receive_area = replay::ReceiveAreaOf(call, own->rank, own->size);
  return activity;
}

[[gnu::noinline]] int LogCollective(const Invocation& given, PassOn pass_on) {
  const ExclusiveCall turn(given.entry);
  Activity activity = Describe(given);
  const bool alone = TheJournal().alone();
  if (given.form != CallForm::kPersistent) TheJournal().Begin(activity);
  const int code = alone ? MPI_SUCCESS : pass_on(replaying->below);
  MPI_Status unused{};
  if (given.form == CallForm::kBlocking) return Conclude(activity, code, unused);
  if (code != MPI_SUCCESS) return code;
  MPI_Request& handle = *given.request;
  if (given.form == CallForm::kNonblocking) {
    if (alone) PostNothing(&handle);
    handle = replaying->requests.Issue(std::move(activity), handle);
  } else {
    handle = replaying->requests.IssuePersistent(
        std::move(activity), alone ? MPI_REQUEST_NULL : handle,
        [](int /*source*/, MPI_Request* running) { return PostNothing(running); });
  }
  return code;
}

struct CollectiveLogger {
  static bool Takes(Collective collective, CallForm /*form*/) {
    return !IsNeighborhood(collective) || TheJournal().knows_topologies() || !TheJournal().alone();
  }

  template <bool>
  static int Handle(const Invocation& given, PassOn pass_on) {
    return LogCollective(given, pass_on);
  }
};

}  // namespace

void InterposeCollectives() { TakeCollectives<CollectiveLogger>(); }

}  // namespace tutti::core::mpi
