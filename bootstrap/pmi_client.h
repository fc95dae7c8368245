// A rank's side of PMI-1.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "base/file_descriptor.h"
#include "transport/out_of_band.h"

namespace tutti::core {

absl::StatusOr<std::unique_ptr<OutOfBand>> ConnectToPmi(FileDescriptor socket, int rank, int size);
// Hydra's -pmi-port: the launcher listens at `address`, HOST:PORT, and knows the process by `id`.
absl::StatusOr<std::unique_ptr<OutOfBand>> ConnectToPmiPort(const std::string& address, int id);

}  // namespace tutti::core
