#include "mpi/calls/alias_check.h"

#include <algorithm>

#include "mpi/native_arguments.h"

namespace tutti::core::mpi {
namespace {

int CallWithAlias(Collective collective, int count, MPI_Comm alone) {
  std::array<int, 2> items{};
  const int zero = 0;
  const auto* name =
      std::ranges::find(kEntryNames, "MPI_" + MpiNameOf(collective, CallForm::kBlocking));
  const auto entry = static_cast<Entry>(name - kEntryNames.begin());
  return Spread(collective, {items.data(), items.data(), count, &count, &zero, MPI_INT, 0},
                [&](auto... words) { return CallNative(entry, words..., alone); });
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
