// Takes the place of pmix_client.cc in a build without PMIx's headers.
#include "base/error.h"
#include "bootstrap/pmix_client.h"

namespace tutti::core {

absl::StatusOr<std::unique_ptr<OutOfBand>> ConnectToPmix() {
  return Error(Fault::kSystem,
               "the launcher offers PMIx, but Tutti was built without it; rebuild with PMIx's "
               "headers installed, or use `tutti run`, Hydra or `srun --mpi=pmi2`");
}

}  // namespace tutti::core
