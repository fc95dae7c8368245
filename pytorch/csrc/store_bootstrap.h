#pragma once

#include <tutti/tutti.h>

#include <torch/csrc/distributed/c10d/Types.hpp>

namespace tutti_torch {

// The group's ranks find each other through PyTorch's store.
tutti::Bootstrap StoreBootstrap(const c10d::DistributedBackendOptions& options);

}  // namespace tutti_torch
