#include "mpi/handles/communicators.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/hash.h"
#include "comm/engine.h"
#include "mpi/handles/topology.h"
#include "mpi/native_wire.h"
#include "mpi/session.h"

namespace tutti::core::mpi {
namespace {

thread_local const Communicators::Freeing* innermost_freeing = nullptr;

// MPI_UNDEFINED for a member of another world.
std::vector<int> TranslateMembers(MPI_Comm handle) {
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Group world = MPI_GROUP_NULL;
  PMPI_Comm_group(handle, &group);
  PMPI_Comm_group(MPI_COMM_WORLD, &world);
  int size = 0;
  PMPI_Group_size(group, &size);
  std::vector<int> ranks(size);
  std::iota(ranks.begin(), ranks.end(), 0);
  std::vector<int> world_ranks(size);
  PMPI_Group_translate_ranks(group, size, ranks.data(), world, world_ranks.data());
  PMPI_Group_free(&group);
  PMPI_Group_free(&world);
  return world_ranks;
}

// Open MPI searches the world for each rank that it translates, so many members tell each other.
// That needs them all to be under Tutti.
std::vector<int> WorldRanksOf(MPI_Comm handle, int own, Communicators::Origin origin) {
  constexpr int kMaxTranslated = 16;
  int size = 0;
  PMPI_Comm_size(handle, &size);
  std::vector<int> world_ranks;
  if (size <= kMaxTranslated || origin == Communicators::Origin::kAnyWorld) {
    world_ranks = TranslateMembers(handle);
  }
  // MPICH 5 gives a grid that leaves ranks out the group of its parent.
  if (std::ssize(world_ranks) == size) return world_ranks;
  world_ranks.resize(size);
  PMPI_Allgather(&own, 1, MPI_INT, world_ranks.data(), 1, MPI_INT, handle);
  return world_ranks;
}

// The greatest of the members' values.
int64_t Agree(int64_t value, MPI_Comm handle) {
  PMPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, MPI_MAX, handle);
  return value;
}

}  // namespace

Communicators::Freeing::Freeing(MPI_Comm handle)
    : handle_(handle), outer_(std::exchange(innermost_freeing, this)) {
  const EngineGuard guard(session->scheduler);
  const auto& owned = session->communicators.owned_;
  if (const auto found = owned.find(handle); found != owned.end()) twin_ = found->second;
}

Communicators::Freeing::~Freeing() {
  innermost_freeing = outer_;
  const EngineGuard guard(session->scheduler);
  twin_.reset();
}

Communicators::Communicators(Engine& engine) : world_(&engine.world()), engine_(engine) {
  PMPI_Comm_create_keyval(MPI_COMM_DUP_FN, OnDestroyed, &key_, nullptr);
  PMPI_Comm_set_attr(MPI_COMM_WORLD, key_, nullptr);
  PMPI_Comm_set_attr(MPI_COMM_SELF, key_, nullptr);
  const EngineGuard guard(engine.scheduler());
  world_->SetName("MPI_COMM_WORLD");
  const std::array self = {world_->rank()};
  std::unique_ptr<Communicator> alone = engine.Adopt(CompactList(self), HashText("self"));
  alone->SetName("MPI_COMM_SELF");
  Add(MPI_COMM_SELF, std::move(alone));
}

Communicators::~Communicators() {
  PMPI_Comm_free_keyval(&key_);
  const EngineGuard guard(engine_.scheduler());
  owned_.clear();
}

Communicator* Communicators::FindBeingFreed(MPI_Comm handle) {
  for (const Freeing* freeing = innermost_freeing; freeing != nullptr; freeing = freeing->outer_) {
    if (freeing->handle_ == handle) return freeing->twin_.get();
  }
  return nullptr;
}

const Neighborhood* Communicators::NeighborsOf(MPI_Comm handle, Communicator& twin) {
  if (twin.context().neighbors != nullptr) return twin.context().neighbors.get();
  std::shared_ptr<const Neighborhood> neighbors;
  {
    const ScopedUnlock unlocked(engine_.scheduler());
    neighbors = ReadNeighborhood(handle);
  }
  twin.context().neighbors = std::move(neighbors);
  return twin.context().neighbors.get();
}

void Communicators::Add(MPI_Comm handle, std::unique_ptr<Communicator> twin) {
  by_handle_.Insert(handle, *twin);
  owned_[handle] = std::move(twin);
}

void Communicators::AddDuplicate(MPI_Comm handle, Communicator& parent) {
  std::unique_ptr<Communicator> twin;
  parent.Duplicate(twin).Free();
  if (twin != nullptr) Add(handle, std::move(twin));
}

void Communicators::Adopt(MPI_Comm handle, std::optional<uint64_t> context, const char* name,
                          Origin origin) {
  if (handle == MPI_COMM_NULL) return;
  const int own = engine_.world().rank();
  uint64_t agreed =
      context.value_or(HashCombine(HashCombine(HashText(name), own), ++contexts_proposed_));
  // MPI does not say whether a communicator belongs to a session, and so outlives the world.
  const bool maybe_of_session = session->beside_mpi_sessions;
  std::vector<int> world_ranks;
  {
    const ScopedUnlock unlocked(engine_.scheduler());
    world_ranks = WorldRanksOf(handle, own, origin);
    if (std::ranges::count(world_ranks, MPI_UNDEFINED) != 0) return;
    if (origin == Origin::kAnyWorld && Agree(maybe_of_session, handle) != 0) return;
    PMPI_Comm_set_attr(handle, key_, nullptr);
    if (!context) agreed = Agree(static_cast<int64_t>(agreed), handle);
  }
  // The parts of a split have derived the same context, and reports must tell them apart.
  agreed = HashCombine(agreed, world_ranks[0]);
  std::unique_ptr<Communicator> communicator = engine_.Adopt(CompactList(world_ranks), agreed);
  communicator->SetName(std::string("a result of ") + name);
  Add(handle, std::move(communicator));
}

void Communicators::Forget(MPI_Comm handle) {
  if (handle == MPI_COMM_WORLD) world_ = nullptr;
  by_handle_.Erase(handle);
  owned_.erase(handle);
}

// The native MPI says so before it reuses the handle. MPICH may do that long after MPI_Comm_free,
// but deletes a communicator's oldest attribute last.
int Communicators::OnDestroyed(MPI_Comm handle, int /*key*/, void* /*value*/, void* /*state*/) {
  if (session == nullptr || handle == MPI_COMM_SELF) return MPI_SUCCESS;
  const CallbackGuard guard(session->scheduler);
  session->communicators.Forget(handle);
  return MPI_SUCCESS;
}

}  // namespace tutti::core::mpi
