// The Python module tutti_torch._native.
#include <pybind11/pybind11.h>

#include "backend.h"
#include "process_exit.h"

PYBIND11_DECLARE_HOLDER_TYPE(T, c10::intrusive_ptr<T>, true)

PYBIND11_MODULE(_native, module) {
  const pybind11::call_guard<pybind11::gil_scoped_release> without_gil;
  module.def("new_backend", tutti_torch::NewBackend, without_gil);
  module.def("drain_groups", tutti_torch::DrainGroups, without_gil);
}
