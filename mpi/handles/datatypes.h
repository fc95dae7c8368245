// The engine's twins of the native MPI's datatypes, each decoded at its first use.
#pragma once

#include <map>
#include <mutex>

#include "absl/status/statusor.h"
#include "coll/sched/scheduler.h"
#include "datatype/datatype.h"
#include "mpi/handles/handle_map.h"
#include "mpi/native.h"

namespace tutti::core::mpi {

class Datatypes {
 public:
  // `quiet` is a communicator on which errors return.
  Datatypes(Scheduler& scheduler, MPI_Comm quiet);
  ~Datatypes();

  // Null until the type has been learnt.
  const Datatype* Find(MPI_Datatype handle) { return by_handle_.Find(handle); }
  absl::StatusOr<const Datatype*> Learn(MPI_Datatype handle);

 private:
  absl::StatusOr<Ref<Datatype>> DecodeAndWatch(MPI_Datatype handle);
  static int OnDestroyed(MPI_Datatype handle, int key, void* value, void* state);

  HandleMap<MPI_Datatype, const Datatype> by_handle_;
  std::map<MPI_Datatype, Ref<Datatype>> owned_;
  Scheduler& scheduler_;
  MPI_Comm quiet_;
  std::mutex learning_;
  int key_ = MPI_KEYVAL_INVALID;
};

}  // namespace tutti::core::mpi
