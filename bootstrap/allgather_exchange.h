// The exchange at start-up over an allgather that the program brings.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "transport/out_of_band.h"

namespace tutti::core {

// Fills `all` with every rank's `mine`, end to end. `sizes` has their lengths.
using AllgatherBytes = std::function<absl::Status(
    std::span<const std::byte> mine, std::span<std::byte> all, std::span<const size_t> sizes)>;

// Collective. The session's subfolder is rank 0's `name` and the number of times that its process
// has used that name, so it is the same in every run of the program.
absl::StatusOr<std::unique_ptr<OutOfBand>> ConnectByAllgather(int rank, int size,
                                                              const std::string& name,
                                                              std::span<const int> job_ranks,
                                                              AllgatherBytes allgather);

}  // namespace tutti::core
