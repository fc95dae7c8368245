// The backend as PyTorch sees it. calls.cc has its collectives and messages, and backend.cc its
// making, its changes of members and its end.
#pragma once

#include <c10/util/FunctionRef.h>
#include <torch/version.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <set>
#include <string>
#include <torch/csrc/distributed/c10d/Backend.hpp>
#include <vector>

#include "group.h"
#include "launch.h"
#include "membership.h"
#include "real_gloo.h"

#define TUTTI_TORCH_FROM(minor) (TORCH_VERSION_MAJOR > 2 || TORCH_VERSION_MINOR >= (minor))

namespace tutti_torch {

class Backend final : public c10d::Backend {
 public:
  using Started = c10::intrusive_ptr<c10d::Work>;
  using BaseOptions = c10::intrusive_ptr<c10d::Backend::Options>;

  // Collective, unless it `awaits_members`, which `reconfigure` then brings.
  Backend(const Membership& membership, bool replaces_gloo, bool awaits_members);
  ~Backend() override;

  const std::string getBackendName() const override;
  const c10::intrusive_ptr<tutti_torch::Options>& options() const { return options_; }
  void ChangeTimeout(std::chrono::milliseconds timeout);
  void setSequenceNumberForGroup() override {}  // All ranks count from 0.
  uint64_t getSequenceNumberForGroup() override { return collectives_; }
  void abort() override;
  void shutdown() override;

#if TUTTI_TORCH_FROM(9)
  void setTimeout(std::chrono::milliseconds timeout) override { ChangeTimeout(timeout); }
  BaseOptions getBackendOptions() override;
  bool supportsSplitting() const override { return true; }
  c10::intrusive_ptr<c10d::Backend> split(const c10::intrusive_ptr<c10d::Store>& store,
                                          const std::vector<int>& ranks,
                                          const BaseOptions& options) override;
  c10::intrusive_ptr<c10d::Backend> merge(const c10::intrusive_ptr<c10d::Store>& store,
                                          const BaseOptions& options, const int& rank,
                                          const int& size) override;
#endif
#if TUTTI_TORCH_FROM(10)
  bool supportsShrinking() const override { return true; }
  c10::intrusive_ptr<c10d::Backend> shrink(const std::vector<int64_t>& excluded, int flags,
                                           const BaseOptions& options) override;
#endif
#ifdef C10D_BACKEND_HAS_RECONFIGURE
  bool supportsReconfigure() const override { return true; }
  c10d::ReconfigureHandle get_reconfigure_handle() const override { return handle_; }
  Started reconfigure(const c10d::ReconfigureOptions& options) override;
#endif

  Started broadcast(Tensors& tensors, const c10d::BroadcastOptions& options) override;
  Started allreduce(Tensors& tensors, const c10d::AllreduceOptions& options) override;
  Started allreduce_sparse(Tensors& tensors, const c10d::AllreduceOptions& options) override;
  Started allreduce_coalesced(Tensors& tensors,
                              const c10d::AllreduceCoalescedOptions& options) override;
  Started reduce(Tensors& tensors, const c10d::ReduceOptions& options) override;
  Started allgather(std::vector<Tensors>& outputs, Tensors& inputs,
                    const c10d::AllgatherOptions& options) override;
  Started _allgather_base(at::Tensor& output, at::Tensor& input,
                          const c10d::AllgatherOptions& options) override;
  Started allgather_coalesced(std::vector<Tensors>& outputs, Tensors& inputs,
                              const c10d::AllgatherOptions& options) override;
  Started allgather_into_tensor_coalesced(Tensors& outputs, Tensors& inputs,
                                          const c10d::AllgatherOptions& options) override;
  Started gather(std::vector<Tensors>& outputs, Tensors& inputs,
                 const c10d::GatherOptions& options) override;
  Started scatter(Tensors& outputs, std::vector<Tensors>& inputs,
                  const c10d::ScatterOptions& options) override;
  Started reduce_scatter(Tensors& outputs, std::vector<Tensors>& inputs,
                         const c10d::ReduceScatterOptions& options) override;
  Started _reduce_scatter_base(at::Tensor& output, at::Tensor& input,
                               const c10d::ReduceScatterOptions& options) override;
  Started reduce_scatter_tensor_coalesced(Tensors& outputs, Tensors& inputs,
                                          const c10d::ReduceScatterOptions& options) override;
  Started alltoall_base(at::Tensor& output, at::Tensor& input, Splits& output_splits,
                        Splits& input_splits, const c10d::AllToAllOptions& options) override;
  Started alltoall(Tensors& outputs, Tensors& inputs,
                   const c10d::AllToAllOptions& options) override;
  Started barrier(const c10d::BarrierOptions& options) override;
  void monitoredBarrier(const c10d::BarrierOptions& options, bool names_all) override;
  Started send(Tensors& tensors, int destination, int tag) override;
  Started recv(Tensors& tensors, int source, int tag) override;
  Started recvAnysource(Tensors& tensors, int tag) override;

 private:
  // Who serves the present members. Both are null while there are none.
  struct Servers {
    Membership membership;
    std::shared_ptr<Group> group;    // Null if Tutti cannot connect them.
    std::unique_ptr<RealGloo> gloo;  // Null unless this stands in for Gloo.
  };

  struct Heading {
    c10d::OpType type;
    const char* name;  // For PyTorch's profiler, as are the inputs.
    at::TensorList inputs;
  };
  using OnTutti = c10::function_ref<void(Launch)>;
  using OnGloo = c10::function_ref<Started(c10d::Backend&)>;

  void Connect(const Membership& membership);
  c10::intrusive_ptr<c10d::Backend> NewPart(Membership part, const std::vector<int>& ranks) const;
  std::shared_ptr<const Servers> servers() const;  // Throws while there are no members.

  Started Collective(const Heading& heading, std::chrono::milliseconds timeout, OnTutti on_tutti,
                     OnGloo on_gloo);
  Started Message(const Heading& heading, OnTutti on_tutti, OnGloo on_gloo);
  Started Post(const std::shared_ptr<Group>& group, const Heading& heading,
               std::chrono::milliseconds timeout, OnTutti on_tutti);
  std::chrono::milliseconds OrDefault(std::chrono::milliseconds timeout) const;
  int Member(int64_t rank) const;

  const bool replaces_gloo_;
  const c10::intrusive_ptr<c10d::Store> store_;
  const c10::intrusive_ptr<tutti_torch::Options> options_;
  const std::string handle_;
  std::set<std::string> member_handles_;  // Once `reconfigure` has brought them.
  std::atomic<std::shared_ptr<const Servers>> servers_;
  std::atomic<uint64_t> collectives_ = 0;
};

}  // namespace tutti_torch
