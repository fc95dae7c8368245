#include "mpi/calls/alias_check.h"

namespace tutti::core::mpi {
namespace {

int CallWithAlias(Collective collective, int count, MPI_Comm alone) {
  std::array<int, 2> items{};
  int* data = items.data();
  const int zero = 0;
  switch (collective) {
    using enum Collective;
    case kReduce:
      return PMPI_Reduce(data, data, count, MPI_INT, MPI_SUM, 0, alone);
    case kAllreduce:
      return PMPI_Allreduce(data, data, count, MPI_INT, MPI_SUM, alone);
    case kScan:
      return PMPI_Scan(data, data, count, MPI_INT, MPI_SUM, alone);
    case kExscan:
      return PMPI_Exscan(data, data, count, MPI_INT, MPI_SUM, alone);
    case kReduceScatterBlock:
      return PMPI_Reduce_scatter_block(data, data, count, MPI_INT, MPI_SUM, alone);
    case kReduceScatter:
      return PMPI_Reduce_scatter(data, data, &count, MPI_INT, MPI_SUM, alone);
    case kGather:
      return PMPI_Gather(data, count, MPI_INT, data, count, MPI_INT, 0, alone);
    case kGatherv:
      return PMPI_Gatherv(data, count, MPI_INT, data, &count, &zero, MPI_INT, 0, alone);
    case kScatter:
      return PMPI_Scatter(data, count, MPI_INT, data, count, MPI_INT, 0, alone);
    case kScatterv:
      return PMPI_Scatterv(data, &count, &zero, MPI_INT, data, count, MPI_INT, 0, alone);
    case kAllgather:
      return PMPI_Allgather(data, count, MPI_INT, data, count, MPI_INT, alone);
    case kAllgatherv:
      return PMPI_Allgatherv(data, count, MPI_INT, data, &count, &zero, MPI_INT, alone);
    case kAlltoall:
      return PMPI_Alltoall(data, count, MPI_INT, data, count, MPI_INT, alone);
    case kAlltoallv:
      return PMPI_Alltoallv(data, &count, &zero, MPI_INT, data, &count, &zero, MPI_INT, alone);
    default:
      return MPI_SUCCESS;
  }
}

Fault AskAboutAlias(Collective collective, int count) {
  MPI_Comm alone = MPI_COMM_NULL;
  PMPI_Comm_split(MPI_COMM_SELF, 0, 0, &alone);  // A duplicate would copy the program's attributes.
  PMPI_Comm_set_errhandler(alone, MPI_ERRORS_RETURN);
  int error_class = MPI_SUCCESS;
  PMPI_Error_class(CallWithAlias(collective, count, alone), &error_class);
  PMPI_Comm_free(&alone);
  if (error_class == MPI_ERR_BUFFER) return Fault::kBuffer;
  return error_class == MPI_ERR_ARG ? Fault::kArgument : Fault::kNone;
}

}  // namespace

Fault AliasCheck::FaultFor(Collective collective, size_t count) {
  std::optional<Fault>& answer = answers_[static_cast<size_t>(collective)][count > 1 ? 1 : 0];
  if (answer) return *answer;
  Fault fault = Fault::kNone;
  {
    const ScopedUnlock unlocked(scheduler_);
    fault = AskAboutAlias(collective, count > 1 ? 2 : 1);
  }
  return answer.emplace(fault);
}

}  // namespace tutti::core::mpi
