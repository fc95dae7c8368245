#include "mpi/native.h"

#include <array>
#include <string>

namespace tutti::core::mpi {
namespace {

int ClassOf(Fault fault) {
  switch (fault) {
    case Fault::kArgument:
      return MPI_ERR_ARG;
    case Fault::kBuffer:
      return MPI_ERR_BUFFER;
    case Fault::kCount:
      return MPI_ERR_COUNT;
    case Fault::kType:
      return MPI_ERR_TYPE;
    case Fault::kRoot:
      return MPI_ERR_ROOT;
    case Fault::kOperation:
      return MPI_ERR_OP;
    case Fault::kRequest:
      return MPI_ERR_REQUEST;
    case Fault::kTruncated:
      return MPI_ERR_TRUNCATE;
    case Fault::kMemory:
      return MPI_ERR_NO_MEM;
    default:
      return MPI_ERR_OTHER;
  }
}

bool ErrorsAreFatal(MPI_Comm comm) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  PMPI_Comm_get_errhandler(comm, &handler);
  const bool fatal = handler == MPI_ERRORS_ARE_FATAL;
  PMPI_Errhandler_free(&handler);
  return fatal;
}

}  // namespace

// Programs compare codes with classes, so the code is the bare class and the text goes to stderr:
// when the job is about to end, and when the class says nothing.
int Raise(MPI_Comm comm, const absl::Status& error) {
  const int error_class = ClassOf(FaultOf(error));
  if (error_class == MPI_ERR_OTHER || ErrorsAreFatal(comm)) Notify(MessageOf(error));
  PMPI_Comm_call_errhandler(comm, error_class);
  return error_class;
}

absl::Status NullArgument(const char* call) {
  return Error(Fault::kArgument, std::string(call) + ": the address for a result is null");
}

absl::Status NativeStatus(int code, const char* call) {
  if (code == MPI_SUCCESS) return absl::OkStatus();
  // Twice MPICH's MPI_MAX_ERROR_STRING, the larger, in case a relative has raised it.
  std::array<char, 1024> text{};
  int length = 0;
  PMPI_Error_string(code, text.data(), &length);
  return Error(Fault::kSystem, std::string("the native ") + call + " failed: " + text.data());
}

}  // namespace tutti::core::mpi
