#include "real_gloo.h"

#include <torch/csrc/distributed/c10d/PrefixStore.hpp>

#include "python.h"

namespace tutti_torch {

// Through Python, since not every PyTorch comes with Gloo's headers.
c10d::Backend& RealGloo::Get(std::chrono::milliseconds timeout) {
  if (c10d::Backend* made = IfMade()) return *made;
  const c10::intrusive_ptr<c10d::Store> store =
      c10::make_intrusive<c10d::PrefixStore>("gloo", membership_.store);
  const pybind11::gil_scoped_acquire gil;
  auto backend = pybind11::module_::import("torch._C._distributed_c10d")
                     .attr("ProcessGroupGloo")(store, membership_.rank, membership_.size, timeout)
                     .cast<c10::intrusive_ptr<c10d::Backend>>();
  const std::lock_guard lock(mutex_);
  backend_ = std::move(backend);
  return *backend_;
}

c10d::Backend* RealGloo::IfMade() {
  const std::lock_guard lock(mutex_);
  return backend_.get();
}

// Through Python too, since older PyTorchs have no virtual function for it.
void RealGloo::SetTimeout(std::chrono::milliseconds timeout) {
  if (IfMade() == nullptr) return;
  const pybind11::gil_scoped_acquire gil;
  pybind11::cast(backend_).attr("_set_default_timeout")(timeout);
}

}  // namespace tutti_torch
