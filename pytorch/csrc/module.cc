// The Python module tutti_torch._native.
#include <utility>

#include "backend.h"
#include "process_exit.h"
#include "python.h"

PYBIND11_MODULE(_native, module) {
  namespace py = pybind11;
  using tutti_torch::Backend;
  using tutti_torch::Options;
  const py::call_guard<py::gil_scoped_release> without_gil;

  // PyTorch 2.8 sets attributes here that only its own backends' options have.
  py::class_<Options, c10d::Backend::Options, c10::intrusive_ptr<Options>>(module, "Options",
                                                                           py::dynamic_attr())
      .def(py::init<std::chrono::milliseconds>(), py::arg("timeout") = kBackendDefaultTimeout);

  // Older PyTorchs bind these for each backend.
  py::class_<Backend, c10d::Backend, c10::intrusive_ptr<Backend>>(module, "Backend")
      .def_property_readonly("options", &Backend::options)
      .def("_set_default_timeout", &Backend::ChangeTimeout, without_gil);

  module.def(
      "new_backend",
      [](c10::intrusive_ptr<c10d::Store> store, int rank, int size,
         std::chrono::milliseconds timeout, std::string name, std::vector<int> global_ranks,
         bool replaces_gloo, bool awaits_members) {
        const tutti_torch::Membership membership = {
            std::move(store), rank, size, timeout, std::move(name), std::move(global_ranks)};
        return c10::make_intrusive<Backend>(membership, replaces_gloo, awaits_members);
      },
      py::arg("store"), py::arg("rank"), py::arg("size"), py::arg("timeout"), py::arg("name"),
      py::arg("global_ranks"), py::arg("replaces_gloo"), py::arg("awaits_members"), without_gil);
  module.def("setting", tutti::Setting);
  module.def("drain_groups", tutti_torch::DrainGroups, without_gil);
}
