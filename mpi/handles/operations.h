// Reduction operations. The engine applies the predefined ones. The native MPI applies the user's,
// with MPI_Reduce_local: it knows the function's language, and passes it the user's own datatype
// handle.
#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "coll/sched/scheduler.h"
#include "datatype/operation.h"
#include "mpi/handles/handle_map.h"
#include "mpi/native.h"

namespace tutti::core::mpi {

class Operations {
 public:
  explicit Operations(Scheduler& scheduler);
  ~Operations();

  const Operation* FindPredefined(MPI_Op handle) { return predefined_.Find(handle); }

  // An operation for the native MPI to apply to `type`, which is valid.
  absl::StatusOr<const Operation*> Bind(MPI_Op handle, MPI_Datatype type);

  // The program frees a handle. True if a reduction still needs it; then it is freed later.
  bool PostponeFreeOfOperation(MPI_Op handle);
  bool PostponeFreeOfType(MPI_Datatype handle);

 private:
  // An operation that the native MPI applies to one type.
  struct Binding {
    MPI_Op handle;
    MPI_Datatype type;
    bool commutative;
    Ref<Operation> operation;  // Dropped when the program frees either handle.
    std::weak_ptr<void> in_use;
  };

  const Operation& BindToNative(MPI_Op handle, MPI_Datatype type, bool commutative);
  template <class Handle>
  bool PostponeFree(Handle handle, Handle Binding::* member, std::vector<Handle>& postponed);
  void FreeWhatIsUnused();

  HandleMap<MPI_Op, const Operation> predefined_;
  Scheduler& scheduler_;
  std::vector<Binding> bindings_;
  std::vector<MPI_Op> postponed_operations_;
  std::vector<MPI_Datatype> postponed_types_;
};

}  // namespace tutti::core::mpi
