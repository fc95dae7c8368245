// Each collective and message of the backend: how Tutti serves it, and how it is passed to Gloo.
#include <ATen/record_function.h>

#include <string>

#include "backend.h"
#include "monitored_barrier.h"

namespace tutti_torch {
namespace {

using c10d::OpType;
using Gloo = c10d::Backend;
using Started = Backend::Started;

template <class T>
const T& Only(const std::vector<T>& list) {
  const auto complaint = [&] {
    return c10::str("tutti: a call takes one tensor or list for each rank, not ", list.size());
  };
  TORCH_CHECK_VALUE(!list.empty(), complaint());
  if (list.size() > 1) throw Unserved(complaint());
  return list[0];
}

// Tutti has meanings for some negative ranks and tags, which PyTorch has not.
int PlainTag(int tag) {
  TORCH_CHECK_VALUE(tag >= 0, "tutti: tag ", tag, " is negative");
  return tag;
}

}  // namespace

int Backend::Member(int64_t rank) const {
  TORCH_CHECK_VALUE(rank >= 0 && rank < size_, "tutti: rank ", rank, " is not from 0 to ",
                    size_ - 1);
  return static_cast<int>(rank);
}

std::chrono::milliseconds Backend::OrDefault(std::chrono::milliseconds timeout) const {
  return timeout != c10d::kUnsetTimeout ? timeout : options_->timeout;
}

Started Backend::Post(const std::shared_ptr<Group>& group, const Heading& heading,
                      std::chrono::milliseconds timeout, OnTutti on_tutti) {
  const std::shared_ptr<Connection> connection = group->connection();
  c10::intrusive_ptr<Work> work;
  if (at::hasCallbacks()) {
    // Programs look for events under the name of the backend that they asked for.
    const std::string title = c10::str(replaces_gloo_ ? "gloo:" : "tutti:", heading.name);
    work = c10::make_intrusive<Work>(group, heading.type, title.c_str(), heading.inputs.vec());
  } else {
    work = c10::make_intrusive<Work>(group, heading.type, nullptr, std::nullopt);
  }
  try {
    on_tutti(Launch(connection->calls, *work));
  } catch (const tutti::Error& error) {
    std::rethrow_exception(group->Translate(error));
  }
  work->SetTimeout(timeout);
  group->Keep(work);
  if (work->is_tended()) group->Ring();
  return work;
}

Started Backend::Collective(const Heading& heading, std::chrono::milliseconds timeout,
                            OnTutti on_tutti, OnGloo on_gloo) {
  const std::shared_ptr<const Servers> present = servers();
  Started work;
  try {
    if (present->group) work = Post(present->group, heading, OrDefault(timeout), on_tutti);
  } catch (const Unserved&) {
    if (!present->gloo) throw;
  }
  if (!work) work = on_gloo(present->gloo->Get(options_->timeout));
  ++collectives_;
  return work;
}

// Two ranks cannot make the real Gloo by themselves, so a message never changes over to it.
Started Backend::Message(const Heading& heading, OnTutti on_tutti, OnGloo on_gloo) {
  const std::shared_ptr<const Servers> present = servers();
  if (!present->group) return on_gloo(*present->gloo->IfMade());
  return Post(present->group, heading, kNoTimeout, on_tutti);
}

Started Backend::broadcast(Tensors& tensors, const c10d::BroadcastOptions& options) {
  return Collective(
      {OpType::BROADCAST, "broadcast", tensors}, options.timeout,
      [&](Launch launch) { launch.Broadcast(Only(tensors), Member(options.rootRank)); },
      [&](Gloo& gloo) { return gloo.broadcast(tensors, options); });
}

Started Backend::allreduce(Tensors& tensors, const c10d::AllreduceOptions& options) {
  const bool is_sparse = !tensors.empty() && tensors[0].is_sparse();
  return Collective(
      {OpType::ALLREDUCE, is_sparse ? "sparse_all_reduce" : "all_reduce", tensors}, options.timeout,
      [&](Launch launch) { launch.Allreduce(Only(tensors), options.reduceOp); },
      [&](Gloo& gloo) { return gloo.allreduce(tensors, options); });
}

Started Backend::allreduce_sparse(Tensors& tensors, const c10d::AllreduceOptions& options) {
  return allreduce(tensors, options);
}

Started Backend::allreduce_coalesced(Tensors& tensors,
                                     const c10d::AllreduceCoalescedOptions& options) {
  return Collective(
      {OpType::ALLREDUCE_COALESCED, "all_reduce", tensors}, options.timeout,
      [&](Launch launch) {
        Launch::CheckAll(tensors, options.reduceOp);
        for (const at::Tensor& one : tensors) launch.Allreduce(one, options.reduceOp);
      },
      [&](Gloo& gloo) { return gloo.allreduce_coalesced(tensors, options); });
}

Started Backend::reduce(Tensors& tensors, const c10d::ReduceOptions& options) {
  return Collective(
      {OpType::REDUCE, "reduce", tensors}, options.timeout,
      [&](Launch launch) {
        launch.Reduce(Only(tensors), options.reduceOp, Member(options.rootRank));
      },
      [&](Gloo& gloo) { return gloo.reduce(tensors, options); });
}

Started Backend::allgather(std::vector<Tensors>& outputs, Tensors& inputs,
                           const c10d::AllgatherOptions& options) {
  return Collective(
      {OpType::ALLGATHER, "all_gather", inputs}, options.timeout,
      [&](Launch launch) { launch.Allgather(Only(outputs), Only(inputs)); },
      [&](Gloo& gloo) { return gloo.allgather(outputs, inputs, options); });
}

Started Backend::_allgather_base(at::Tensor& output, at::Tensor& input,
                                 const c10d::AllgatherOptions& options) {
  return Collective(
      {OpType::_ALLGATHER_BASE, "all_gather", input}, options.timeout,
      [&](Launch launch) { launch.Allgather(output, input); },
      [&](Gloo& gloo) { return gloo._allgather_base(output, input, options); });
}

// `outputs` has a list for each rank, with a tensor for each input.
Started Backend::allgather_coalesced(std::vector<Tensors>& outputs, Tensors& inputs,
                                     const c10d::AllgatherOptions& options) {
  for (const Tensors& of_rank : outputs) CheckPaired(of_rank.size(), inputs.size());
  return Collective(
      {OpType::ALLGATHER_COALESCED, "all_gather", inputs}, options.timeout,
      [&](Launch launch) {
        Launch::CheckAll(inputs);
        for (const Tensors& of_rank : outputs) Launch::CheckAll(of_rank);
        for (size_t i = 0; i < inputs.size(); ++i) {
          Tensors by_rank;
          for (const Tensors& of_rank : outputs) by_rank.push_back(of_rank[i]);
          launch.Allgather(by_rank, inputs[i]);
        }
      },
      [&](Gloo& gloo) { return gloo.allgather_coalesced(outputs, inputs, options); });
}

Started Backend::allgather_into_tensor_coalesced(Tensors& outputs, Tensors& inputs,
                                                 const c10d::AllgatherOptions& options) {
  CheckPaired(outputs.size(), inputs.size());
  return Collective(
      {OpType::COALESCED, "all_gather", inputs}, options.timeout,
      [&](Launch launch) {
        Launch::CheckAll(inputs);
        Launch::CheckAll(outputs);
        for (size_t i = 0; i < inputs.size(); ++i) launch.Allgather(outputs[i], inputs[i]);
      },
      [&](Gloo& gloo) { return gloo.allgather_into_tensor_coalesced(outputs, inputs, options); });
}

Started Backend::gather(std::vector<Tensors>& outputs, Tensors& inputs,
                        const c10d::GatherOptions& options) {
  return Collective(
      {OpType::GATHER, "gather", inputs}, options.timeout,
      [&](Launch launch) {
        const int root = Member(options.rootRank);
        launch.Gather(root == rank_ ? Only(outputs) : Tensors(), Only(inputs), root);
      },
      [&](Gloo& gloo) { return gloo.gather(outputs, inputs, options); });
}

Started Backend::scatter(Tensors& outputs, std::vector<Tensors>& inputs,
                         const c10d::ScatterOptions& options) {
  return Collective(
      {OpType::SCATTER, "scatter", outputs}, options.timeout,
      [&](Launch launch) {
        const int root = Member(options.rootRank);
        launch.Scatter(Only(outputs), root == rank_ ? Only(inputs) : Tensors(), root);
      },
      [&](Gloo& gloo) { return gloo.scatter(outputs, inputs, options); });
}

Started Backend::reduce_scatter(Tensors& outputs, std::vector<Tensors>& inputs,
                                const c10d::ReduceScatterOptions& options) {
  return Collective(
      {OpType::REDUCE_SCATTER, "reduce_scatter", Only(inputs)}, options.timeout,
      [&](Launch launch) { launch.ReduceScatter(Only(outputs), Only(inputs), options.reduceOp); },
      [&](Gloo& gloo) { return gloo.reduce_scatter(outputs, inputs, options); });
}

Started Backend::_reduce_scatter_base(at::Tensor& output, at::Tensor& input,
                                      const c10d::ReduceScatterOptions& options) {
  return Collective(
      {OpType::_REDUCE_SCATTER_BASE, "reduce_scatter", input}, options.timeout,
      [&](Launch launch) { launch.ReduceScatter(output, input, options.reduceOp); },
      [&](Gloo& gloo) { return gloo._reduce_scatter_base(output, input, options); });
}

Started Backend::reduce_scatter_tensor_coalesced(Tensors& outputs, Tensors& inputs,
                                                 const c10d::ReduceScatterOptions& options) {
  CheckPaired(outputs.size(), inputs.size());
  return Collective(
      {OpType::COALESCED, "reduce_scatter", inputs}, options.timeout,
      [&](Launch launch) {
        Launch::CheckAll(inputs, options.reduceOp);
        Launch::CheckAll(outputs);
        for (size_t i = 0; i < inputs.size(); ++i) {
          launch.ReduceScatter(outputs[i], inputs[i], options.reduceOp);
        }
      },
      [&](Gloo& gloo) { return gloo.reduce_scatter_tensor_coalesced(outputs, inputs, options); });
}

Started Backend::alltoall_base(at::Tensor& output, at::Tensor& input, Splits& output_splits,
                               Splits& input_splits, const c10d::AllToAllOptions& options) {
  return Collective(
      {OpType::ALLTOALL_BASE, "all_to_all", input}, options.timeout,
      [&](Launch launch) { launch.Alltoall(output, input, output_splits, input_splits); },
      [&](Gloo& gloo) {
        return gloo.alltoall_base(output, input, output_splits, input_splits, options);
      });
}

Started Backend::alltoall(Tensors& outputs, Tensors& inputs, const c10d::AllToAllOptions& options) {
  return Collective(
      {OpType::ALLTOALL, "all_to_all", inputs}, options.timeout,
      [&](Launch launch) { launch.Alltoall(outputs, inputs); },
      [&](Gloo& gloo) { return gloo.alltoall(outputs, inputs, options); });
}

// Programs rely on Gloo's barrier to end the collectives before it, too.
Started Backend::barrier(const c10d::BarrierOptions& options) {
  return Collective(
      {OpType::BARRIER, "barrier"}, options.timeout,
      [&](Launch launch) {
        const std::shared_ptr<const Servers> present = servers();
        std::vector<Started> earlier;
        for (const c10::intrusive_ptr<Work>& work : present->group->unfinished()) {
          if (!work->is_message()) earlier.emplace_back(work);
        }
        Gloo* gloo = present->gloo ? present->gloo->IfMade() : nullptr;
        if (gloo != nullptr) earlier.push_back(gloo->barrier(options));
        launch.Barrier(earlier);
      },
      [&](Gloo& gloo) { return gloo.barrier(options); });
}

void Backend::monitoredBarrier(const c10d::BarrierOptions& options, bool names_all) {
  const std::shared_ptr<const Servers> present = servers();
  if (!present->group) return present->gloo->IfMade()->monitoredBarrier(options, names_all);
  MonitoredBarrier(*present->group, OrDefault(options.timeout), names_all);
}

Started Backend::send(Tensors& tensors, int destination, int tag) {
  return Message(
      {OpType::SEND, "send", tensors},
      [&](Launch launch) { launch.Send(Only(tensors), Member(destination), PlainTag(tag)); },
      [&](Gloo& gloo) { return gloo.send(tensors, destination, tag); });
}

Started Backend::recv(Tensors& tensors, int source, int tag) {
  return Message(
      {OpType::RECV, "recv", tensors},
      [&](Launch launch) { launch.Receive(Only(tensors), Member(source), PlainTag(tag)); },
      [&](Gloo& gloo) { return gloo.recv(tensors, source, tag); });
}

Started Backend::recvAnysource(Tensors& tensors, int tag) {
  return Message(
      {OpType::RECVANYSOURCE, "recvAnySource", tensors},
      [&](Launch launch) { launch.Receive(Only(tensors), tutti::kAnySource, PlainTag(tag)); },
      [&](Gloo& gloo) { return gloo.recvAnysource(tensors, tag); });
}

}  // namespace tutti_torch
