// A rank's side of PMI-1.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "base/file_descriptor.h"
#include "transport/out_of_band.h"

namespace tutti::core {

absl::StatusOr<std::unique_ptr<OutOfBand>> ConnectToPmi(FileDescriptor socket, int rank, int size);

}  // namespace tutti::core
