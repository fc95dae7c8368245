#include "mpi/communicators.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/hash.h"
#include "comm/engine.h"

namespace tutti::core::mpi {
namespace {

// MPI_UNDEFINED for a member of another world.
std::vector<int> WorldRanksOf(MPI_Comm handle) {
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

}  // namespace

Communicators::Communicators(Engine& engine) : world_(&engine.world()), engine_(engine) {
  PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, OnDestroyed, &key_, this);
  const Visit visit(engine.scheduler());
  world_->SetName("MPI_COMM_WORLD");
  // Not through Add: MPI_Finalize deletes this one's attributes while it is still in use.
  const std::array self = {world_->rank()};
  Communicator& alone = *(owned_[MPI_COMM_SELF] = engine.Adopt(self, HashText("self")));
  alone.SetName("MPI_COMM_SELF");
  by_handle_.Insert(MPI_COMM_SELF, alone);
}

Communicators::~Communicators() {
  OnDestroyed(MPI_COMM_SELF, key_, nullptr, this);
  while (!owned_.empty()) PMPI_Comm_delete_attr(owned_.begin()->first, key_);
  PMPI_Comm_free_keyval(&key_);
}

void Communicators::Add(MPI_Comm handle, std::unique_ptr<Communicator> communicator) {
  by_handle_.Insert(handle, *communicator);
  owned_[handle] = std::move(communicator);
  const Excursion outside(engine_.scheduler());
  PMPI_Comm_set_attr(handle, key_, nullptr);
}

void Communicators::Adopt(MPI_Comm handle, std::optional<uint64_t> context, const char* name) {
  if (handle == MPI_COMM_NULL) return;
  uint64_t agreed = context.value_or(
      HashCombine(HashCombine(HashText(name), world_->rank()), ++contexts_proposed_));
  std::vector<int> world_ranks;
  {
    const Excursion outside(engine_.scheduler());
    world_ranks = WorldRanksOf(handle);
    if (std::ranges::count(world_ranks, MPI_UNDEFINED) != 0) return;
    if (!context) PMPI_Bcast(&agreed, 1, MPI_UINT64_T, 0, handle);
  }
  std::unique_ptr<Communicator> communicator = engine_.Adopt(world_ranks, agreed);
  communicator->SetName(std::string("a result of ") + name);
  Add(handle, std::move(communicator));
}

// The host says so before it reuses the handle, whichever way the communicator was freed.
int Communicators::OnDestroyed(MPI_Comm handle, int /*key*/, void* /*value*/, void* state) {
  Communicators& self = *static_cast<Communicators*>(state);
  const Visit visit(self.engine_.scheduler());
  self.by_handle_.Erase(handle);
  self.owned_.erase(handle);
  return MPI_SUCCESS;
}

}  // namespace tutti::core::mpi
