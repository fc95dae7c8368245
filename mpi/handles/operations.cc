#include "mpi/handles/operations.h"

#include <algorithm>
#include <climits>

#include "datatype/convertor.h"

namespace tutti::core::mpi {
namespace {

void ReduceNatively(const void* left, void* right, size_t count, MPI_Datatype type, MPI_Op handle) {
  MPI_Count lower_bound = 0;
  MPI_Count extent = 0;
  PMPI_Type_get_extent_x(type, &lower_bound, &extent);
  for (size_t done = 0; done < count; done += INT_MAX) {
    const auto offset = static_cast<ptrdiff_t>(done * extent);
    PMPI_Reduce_local(Convertor::Displace(left, offset), Convertor::Displace(right, offset),
                      static_cast<int>(std::min<size_t>(count - done, INT_MAX)), type, handle);
  }
}

// Moves out the handles for which `unused` holds.
template <class Handle, class Predicate>
std::vector<Handle> Extract(std::vector<Handle>& handles, Predicate unused) {
  std::vector<Handle> extracted;
  std::ranges::copy_if(handles, std::back_inserter(extracted), unused);
  std::erase_if(handles, unused);
  return extracted;
}

}  // namespace

Operations::Operations(Scheduler& scheduler) : scheduler_(scheduler) {
  using enum Operator;
  const std::initializer_list<std::pair<MPI_Op, Operator>> table = {
      {MPI_SUM, kSum},         {MPI_PROD, kProduct},    {MPI_MIN, kMin},
      {MPI_MAX, kMax},         {MPI_LAND, kLogicalAnd}, {MPI_LOR, kLogicalOr},
      {MPI_LXOR, kLogicalXor}, {MPI_BAND, kBitAnd},     {MPI_BOR, kBitOr},
      {MPI_BXOR, kBitXor},     {MPI_MINLOC, kMinLoc},   {MPI_MAXLOC, kMaxLoc}};
  for (const auto& [handle, kind] : table) predefined_.Insert(handle, Operation::Of(kind));
}

Operations::~Operations() {
  for (MPI_Op& handle : postponed_operations_) PMPI_Op_free(&handle);
  for (MPI_Datatype& handle : postponed_types_) PMPI_Type_free(&handle);
}

absl::StatusOr<const Operation*> Operations::Bind(MPI_Op handle, MPI_Datatype type) {
  if (handle == MPI_OP_NULL || handle == MPI_Op{} || handle == MPI_REPLACE || handle == MPI_NO_OP) {
    return Error(Fault::kOperation, "a reduction cannot use MPI_OP_NULL, MPI_REPLACE or MPI_NO_OP");
  }
  int commutative = 1;
  {
    const ScopedUnlock unlocked(scheduler_);
    if (PMPI_Op_commutative(handle, &commutative) != MPI_SUCCESS) {
      return Error(Fault::kOperation, "the operation is invalid");
    }
  }
  return &BindToNative(handle, type, commutative != 0);
}

const Operation& Operations::BindToNative(MPI_Op handle, MPI_Datatype type, bool commutative) {
  for (const Binding& binding : bindings_) {
    if (binding.operation && binding.handle == handle && binding.type == type &&
        binding.commutative == commutative) {
      return *binding.operation;
    }
  }
  const auto lease = std::make_shared<bool>();  // Lives as long as the operation.
  const auto apply = [handle, type, lease](const void* left, void* right, size_t count) {
    ReduceNatively(left, right, count, type, handle);
  };
  bindings_.push_back({handle, type, commutative, Operation::User(apply, commutative), lease});
  return *bindings_.back().operation;
}

bool Operations::PostponeFreeOfOperation(MPI_Op handle) {
  return FindPredefined(handle) == nullptr &&
         PostponeFree(handle, &Binding::handle, postponed_operations_);
}

bool Operations::PostponeFreeOfType(MPI_Datatype handle) {
  return PostponeFree(handle, &Binding::type, postponed_types_);
}

template <class Handle>
bool Operations::PostponeFree(Handle handle, Handle Binding::* member,
                              std::vector<Handle>& postponed) {
  for (Binding& binding : bindings_) {
    if (binding.*member == handle) binding.operation = {};
  }
  FreeWhatIsUnused();
  if (std::ranges::count(bindings_, handle, member) == 0) return false;
  postponed.push_back(handle);
  return true;
}

void Operations::FreeWhatIsUnused() {
  std::erase_if(bindings_, [](const Binding& binding) { return binding.in_use.expired(); });
  std::vector<MPI_Op> operations = Extract(postponed_operations_, [&](MPI_Op handle) {
    return std::ranges::count(bindings_, handle, &Binding::handle) == 0;
  });
  std::vector<MPI_Datatype> types = Extract(postponed_types_, [&](MPI_Datatype handle) {
    return std::ranges::count(bindings_, handle, &Binding::type) == 0;
  });
  const ScopedUnlock unlocked(scheduler_);
  for (MPI_Op& handle : operations) PMPI_Op_free(&handle);
  for (MPI_Datatype& handle : types) PMPI_Type_free(&handle);
}

}  // namespace tutti::core::mpi
