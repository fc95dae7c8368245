#include "mpi/handles/datatypes.h"

#include "mpi/handles/type_decoder.h"
#include "mpi/native_wire.h"

namespace tutti::core::mpi {

Datatypes::Datatypes(Scheduler& scheduler, MPI_Comm quiet) : scheduler_(scheduler), quiet_(quiet) {
  PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, OnDestroyed, &key_, this);
}

Datatypes::~Datatypes() {
  while (!owned_.empty()) PMPI_Type_delete_attr(owned_.begin()->first, key_);
  PMPI_Type_free_keyval(&key_);
}

absl::StatusOr<const Datatype*> Datatypes::Learn(MPI_Datatype handle) {
  absl::StatusOr<Ref<Datatype>> decoded;
  {
    const ScopedUnlock unlocked(scheduler_);
    decoded = DecodeAndWatch(handle);
  }
  if (!decoded.ok()) return decoded.status();
  const Datatype& type = *owned_.try_emplace(handle, *decoded).first->second;
  by_handle_.Insert(handle, type);
  return &type;
}

absl::StatusOr<Ref<Datatype>> Datatypes::DecodeAndWatch(MPI_Datatype handle) {
  // Setting the attribute a second time would report the type destroyed.
  const std::lock_guard lock(learning_);
  // A message to nobody is the only portable way to ask whether a type is valid and committed.
  const char nothing = 0;
  if (handle == MPI_DATATYPE_NULL ||
      PMPI_Send(&nothing, 1, handle, MPI_PROC_NULL, 0, quiet_) != MPI_SUCCESS) {
    return Error(Fault::kType, "the datatype is null, invalid or not committed");
  }
  absl::StatusOr<Ref<Datatype>> decoded = DecodeType(handle);
  void* value = nullptr;
  int watched = 0;
  PMPI_Type_get_attr(handle, key_, static_cast<void*>(&value), &watched);
  if (decoded.ok() && watched == 0) PMPI_Type_set_attr(handle, key_, nullptr);
  return decoded;
}

// The native MPI says so before it reuses the handle, whichever way the type was freed.
int Datatypes::OnDestroyed(MPI_Datatype handle, int /*key*/, void* /*value*/, void* state) {
  Datatypes& self = *static_cast<Datatypes*>(state);
  const CallbackGuard guard(self.scheduler_);
  self.by_handle_.Erase(handle);
  self.owned_.erase(handle);
  return MPI_SUCCESS;
}

}  // namespace tutti::core::mpi
