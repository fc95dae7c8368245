#pragma once

#include <torch/csrc/distributed/c10d/Backend.hpp>

namespace tutti_torch {

// Collective over the group.
c10::intrusive_ptr<c10d::Backend> NewBackend(const c10d::DistributedBackendOptions& options);

}  // namespace tutti_torch
