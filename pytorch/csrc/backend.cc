// The calls of torch.distributed, each as calls of Tutti's.
#include "backend.h"

#include <c10/util/FunctionRef.h>
#include <tutti/tutti.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <span>
#include <vector>

#include "group.h"
#include "operands.h"
#include "process_exit.h"
#include "reduction.h"
#include "work.h"

namespace tutti_torch {
namespace {

using at::Tensor;
using c10d::OpType;
using Tensors = std::vector<Tensor>;
using Started = c10::intrusive_ptr<c10d::Work>;

template <class T>
const T& Only(const std::vector<T>& list) {
  TORCH_CHECK_VALUE(list.size() == 1, "tutti: a call takes one tensor or list for each rank, not ",
                    list.size());
  return list[0];
}

void CheckPaired(size_t outputs, size_t inputs) {
  TORCH_CHECK_VALUE(outputs == inputs, "tutti: the call has ", outputs, " outputs for ", inputs,
                    " inputs");
}

void CheckAlike(at::TensorList tensors, const Tensor& model) {
  for (const Tensor& tensor : tensors) {
    TORCH_CHECK_VALUE(tensor.scalar_type() == model.scalar_type(),
                      "tutti: the tensors of a call must have one type, but there are ",
                      tensor.scalar_type(), " and ", model.scalar_type());
  }
}

// The bytes of `tensor` for each rank, from its number of rows. With no splits, they are equal.
std::vector<size_t> SplitBytes(const Tensor& tensor, const std::vector<int64_t>& splits,
                               int ranks) {
  c10d::checkSplitSizes(splits, tensor, ranks);
  const size_t row_bytes = tensor.size(0) == 0 ? 0 : tensor.nbytes() / tensor.size(0);
  std::vector<size_t> bytes(ranks, tensor.nbytes() / ranks);
  for (size_t rank = 0; rank < splits.size(); ++rank) bytes[rank] = splits[rank] * row_bytes;
  return bytes;
}

// Starts the operations of one work.
class Launch {
 public:
  Launch(tutti::Communicator& communicator, Work& work)
      : communicator_(communicator), work_(work), operands_(work.operands()) {}

  void Broadcast(const Tensor& tensor, int root) {
    Start(tutti::Bcast(operands_.Output(tensor), root));
  }

  void Allreduce(const Tensor& tensor, c10d::ReduceOp::RedOpType op) {
    const Bytes data = operands_.Output(tensor);
    WithReduction(op, tensor.scalar_type(), [&](const auto& as) {
      Start(tutti::Allreduce(tutti::kInPlace, as.ItemsOf(data), as.operation));
    });
    NoteAverage(op);
  }

  void Reduce(const Tensor& tensor, c10d::ReduceOp::RedOpType op, int root) {
    const Bytes data = operands_.Output(tensor);
    WithReduction(op, tensor.scalar_type(), [&](const auto& as) {
      Start(tutti::Reduce(tutti::kInPlace, as.ItemsOf(data), as.operation, root));
    });
    if (communicator_.rank() == root) NoteAverage(op);
  }

  void ReduceScatter(const Tensor& output, const Tensor& input, c10d::ReduceOp::RedOpType op) {
    CheckAlike(input, output);
    const Bytes out = operands_.Output(output);
    const Bytes in = operands_.Input(input);
    WithReduction(op, output.scalar_type(), [&](const auto& as) {
      Start(tutti::ReduceScatterBlock(as.ItemsOf(in), as.ItemsOf(out), as.operation));
    });
    NoteAverage(op);
  }

  void ReduceScatter(const Tensor& output, const Tensors& inputs, c10d::ReduceOp::RedOpType op) {
    CheckAlike(inputs, output);
    const Bytes out = operands_.Output(output);
    const Bytes in = operands_.Joined(inputs);
    WithReduction(op, output.scalar_type(), [&]<class T>(const Reduction<T>& as) {
      std::vector<size_t> counts;
      for (const Tensor& input : inputs) counts.push_back(input.nbytes() / sizeof(T));
      Start(tutti::ReduceScatter(as.ItemsOf(in), as.ItemsOf(out), counts, as.operation));
    });
    NoteAverage(op);
  }

  void Allgather(const Tensor& output, const Tensor& input) {
    CheckAlike(input, output);
    CheckTensor(input);
    const Bytes out = operands_.Output(output);
    const bool in_place = IsPlain(input) && input.nbytes() * communicator_.size() == out.size() &&
                          input.data_ptr() == out.data() + input.nbytes() * communicator_.rank();
    if (in_place) return Start(tutti::Allgather(tutti::kInPlace, out));
    Start(tutti::Allgather(operands_.Input(input), out));
  }

  void Allgather(const Tensors& outputs, const Tensor& input) {
    CheckAlike(outputs, input);
    const Scattered out = operands_.Outputs(outputs);
    Start(tutti::Allgatherv(operands_.Input(input), out.memory, out.blocks()));
  }

  void Gather(const Tensors& outputs, const Tensor& input, int root) {
    CheckAlike(outputs, input);
    const Scattered out = operands_.Outputs(outputs);
    Start(tutti::Gatherv(operands_.Input(input), out.memory, out.blocks(), root));
  }

  void Scatter(const Tensor& output, const Tensors& inputs, int root) {
    CheckAlike(inputs, output);
    const Bytes out = operands_.Output(output);
    const Scattered in = operands_.Inputs(inputs);
    Start(tutti::Scatterv(in.memory, in.blocks(), out, root));
  }

  void Alltoall(const Tensor& output, const Tensor& input,
                const std::vector<int64_t>& output_splits,
                const std::vector<int64_t>& input_splits) {
    CheckAlike(input, output);
    const Bytes out = operands_.Output(output);
    const Bytes in = operands_.Input(input);
    const std::vector<size_t> out_counts = SplitBytes(output, output_splits, communicator_.size());
    const std::vector<size_t> in_counts = SplitBytes(input, input_splits, communicator_.size());
    if (output_splits.empty() && input_splits.empty()) return Start(tutti::Alltoall(in, out));
    Start(tutti::Alltoallv(in, {in_counts}, out, {out_counts}));
  }

  void Alltoall(const Tensors& outputs, const Tensors& inputs) {
    CheckPaired(outputs.size(), inputs.size());
    for (size_t rank = 0; rank < inputs.size(); ++rank) CheckAlike(outputs[rank], inputs[rank]);
    const Scattered out = operands_.Outputs(outputs);
    const Scattered in = operands_.Inputs(inputs);
    Start(tutti::Alltoallv(in.memory, in.blocks(), out.memory, out.blocks()));
  }

  // Programs rely on Gloo's barrier to end the collectives before it, too.
  void Barrier(std::vector<c10::intrusive_ptr<Work>> unfinished) {
    std::erase_if(unfinished, [](const auto& work) { return work->is_message(); });
    work_.CompleteAfter(std::move(unfinished));
    Start(tutti::Barrier());
  }

  void Send(const Tensor& tensor, int peer, int tag) {
    Start(tutti::Send(operands_.Input(tensor), peer, tag));
  }

  void Receive(const Tensor& tensor, int peer, int tag) {
    Start(tutti::Receive(operands_.Output(tensor), peer, tag));
  }

 private:
  void Start(tutti::Call&& call) { work_.Add(communicator_.Start(std::move(call))); }

  void NoteAverage(c10d::ReduceOp::RedOpType op) {
    if (op == c10d::ReduceOp::AVG) operands_.DivideOutputsBy(communicator_.size());
  }

  tutti::Communicator& communicator_;
  Work& work_;
  Operands& operands_;
};

class Backend final : public c10d::Backend {
 public:
  explicit Backend(const c10d::DistributedBackendOptions& options)
      : c10d::Backend(options.group_rank, options.group_size), group_(Group::Start(options)) {
    EndAtExit(group_);
    init();
  }
  ~Backend() override {
    if (group_->IsOwnProcess()) group_->Leave();
  }

  const std::string getBackendName() const override { return "tutti"; }
  void setTimeout(std::chrono::milliseconds timeout) override { group_->set_timeout(timeout); }
  void setSequenceNumberForGroup() override {}  // All ranks count from 0.
  uint64_t getSequenceNumberForGroup() override { return collectives_; }

  void abort() override {
    group_->CheckProcess();
    group_->Abort("it gave up the process group");
  }

  // It waits a moment, since a process may go on to end without running its exit handlers.
  void shutdown() override {
    if (!group_->IsOwnProcess()) return;
    group_->Leave();
    group_->Await(Group::Stage::kEnded, Group::Clock::now() + kGrace);
  }

  Started broadcast(Tensors& tensors, const c10d::BroadcastOptions& options) override {
    return Collective(OpType::BROADCAST, "tutti:broadcast", tensors, options,
                      [&](Launch launch) { launch.Broadcast(Only(tensors), RootOf(options)); });
  }

  Started allreduce(Tensors& tensors, const c10d::AllreduceOptions& options) override {
    return Collective(OpType::ALLREDUCE, "tutti:all_reduce", tensors, options,
                      [&](Launch launch) { launch.Allreduce(Only(tensors), options.reduceOp); });
  }

  Started allreduce_coalesced(Tensors& tensors,
                              const c10d::AllreduceCoalescedOptions& options) override {
    return Collective(OpType::ALLREDUCE_COALESCED, "tutti:all_reduce", tensors, options,
                      [&](Launch launch) {
                        for (const Tensor& one : tensors) launch.Allreduce(one, options.reduceOp);
                      });
  }

  Started reduce(Tensors& tensors, const c10d::ReduceOptions& options) override {
    return Collective(OpType::REDUCE, "tutti:reduce", tensors, options, [&](Launch launch) {
      launch.Reduce(Only(tensors), options.reduceOp, RootOf(options));
    });
  }

  Started allgather(std::vector<Tensors>& outputs, Tensors& inputs,
                    const c10d::AllgatherOptions& options) override {
    return Collective(OpType::ALLGATHER, "tutti:all_gather", inputs, options,
                      [&](Launch launch) { launch.Allgather(Only(outputs), Only(inputs)); });
  }

  Started _allgather_base(Tensor& output, Tensor& input,
                          const c10d::AllgatherOptions& options) override {
    return Collective(OpType::_ALLGATHER_BASE, "tutti:all_gather", {input}, options,
                      [&](Launch launch) { launch.Allgather(output, input); });
  }

  // `outputs` has a list for each rank, with a tensor for each input.
  Started allgather_coalesced(std::vector<Tensors>& outputs, Tensors& inputs,
                              const c10d::AllgatherOptions& options) override {
    for (const Tensors& of_rank : outputs) CheckPaired(of_rank.size(), inputs.size());
    return Collective(OpType::ALLGATHER_COALESCED, "tutti:all_gather", inputs, options,
                      [&](Launch launch) {
                        for (size_t i = 0; i < inputs.size(); ++i) {
                          Tensors by_rank;
                          for (const Tensors& of_rank : outputs) by_rank.push_back(of_rank[i]);
                          launch.Allgather(by_rank, inputs[i]);
                        }
                      });
  }

  Started allgather_into_tensor_coalesced(Tensors& outputs, Tensors& inputs,
                                          const c10d::AllgatherOptions& options) override {
    CheckPaired(outputs.size(), inputs.size());
    return Collective(OpType::COALESCED, "tutti:all_gather", inputs, options, [&](Launch launch) {
      for (size_t i = 0; i < inputs.size(); ++i) launch.Allgather(outputs[i], inputs[i]);
    });
  }

  Started gather(std::vector<Tensors>& outputs, Tensors& inputs,
                 const c10d::GatherOptions& options) override {
    return Collective(OpType::GATHER, "tutti:gather", inputs, options, [&](Launch launch) {
      const int root = RootOf(options);
      launch.Gather(root == rank_ ? Only(outputs) : Tensors(), Only(inputs), root);
    });
  }

  Started scatter(Tensors& outputs, std::vector<Tensors>& inputs,
                  const c10d::ScatterOptions& options) override {
    return Collective(OpType::SCATTER, "tutti:scatter", outputs, options, [&](Launch launch) {
      const int root = RootOf(options);
      launch.Scatter(Only(outputs), root == rank_ ? Only(inputs) : Tensors(), root);
    });
  }

  Started reduce_scatter(Tensors& outputs, std::vector<Tensors>& inputs,
                         const c10d::ReduceScatterOptions& options) override {
    return Collective(OpType::REDUCE_SCATTER, "tutti:reduce_scatter", Only(inputs), options,
                      [&](Launch launch) {
                        launch.ReduceScatter(Only(outputs), Only(inputs), options.reduceOp);
                      });
  }

  Started _reduce_scatter_base(Tensor& output, Tensor& input,
                               const c10d::ReduceScatterOptions& options) override {
    return Collective(
        OpType::_REDUCE_SCATTER_BASE, "tutti:reduce_scatter", {input}, options,
        [&](Launch launch) { launch.ReduceScatter(output, input, options.reduceOp); });
  }

  Started reduce_scatter_tensor_coalesced(Tensors& outputs, Tensors& inputs,
                                          const c10d::ReduceScatterOptions& options) override {
    CheckPaired(outputs.size(), inputs.size());
    return Collective(OpType::COALESCED, "tutti:reduce_scatter", inputs, options,
                      [&](Launch launch) {
                        for (size_t i = 0; i < inputs.size(); ++i) {
                          launch.ReduceScatter(outputs[i], inputs[i], options.reduceOp);
                        }
                      });
  }

  Started alltoall_base(Tensor& output, Tensor& input, std::vector<int64_t>& output_splits,
                        std::vector<int64_t>& input_splits,
                        const c10d::AllToAllOptions& options) override {
    return Collective(
        OpType::ALLTOALL_BASE, "tutti:all_to_all", {input}, options,
        [&](Launch launch) { launch.Alltoall(output, input, output_splits, input_splits); });
  }

  Started alltoall(Tensors& outputs, Tensors& inputs,
                   const c10d::AllToAllOptions& options) override {
    return Collective(OpType::ALLTOALL, "tutti:all_to_all", inputs, options,
                      [&](Launch launch) { launch.Alltoall(outputs, inputs); });
  }

  Started barrier(const c10d::BarrierOptions& options) override {
    return Collective(OpType::BARRIER, "tutti:barrier", {}, options,
                      [&](Launch launch) { launch.Barrier(group_->unfinished()); });
  }

  Started send(Tensors& tensors, int destination, int tag) override {
    return Post(OpType::SEND, "tutti:send", tensors, kNoTimeout, [&](Launch launch) {
      launch.Send(Only(tensors), Member(destination), Plain(tag));
    });
  }

  Started recv(Tensors& tensors, int source, int tag) override {
    return Post(OpType::RECV, "tutti:recv", tensors, kNoTimeout,
                [&](Launch launch) { launch.Receive(Only(tensors), Member(source), Plain(tag)); });
  }

  Started recvAnysource(Tensors& tensors, int tag) override {
    return Post(OpType::RECVANYSOURCE, "tutti:recv", tensors, kNoTimeout, [&](Launch launch) {
      launch.Receive(Only(tensors), tutti::kAnySource, Plain(tag));
    });
  }

 private:
  using Describe = c10::function_ref<void(Launch)>;

  // Tutti has meanings for some negative ranks and tags, which PyTorch has not.
  int Member(int64_t rank) const {
    TORCH_CHECK_VALUE(rank >= 0 && rank < size_, "tutti: rank ", rank, " is not from 0 to ",
                      size_ - 1);
    return static_cast<int>(rank);
  }
  static int Plain(int tag) {
    TORCH_CHECK_VALUE(tag >= 0, "tutti: tag ", tag, " is negative");
    return tag;
  }
  int RootOf(const auto& options) const { return Member(options.rootRank); }

  Started Collective(OpType type, const char* title, const Tensors& inputs, const auto& options,
                     Describe describe) {
    const bool has_own = options.timeout != c10d::kUnsetTimeout;
    Started work =
        Post(type, title, inputs, has_own ? options.timeout : group_->timeout(), describe);
    ++collectives_;
    return work;
  }

  Started Post(OpType type, const char* title, const Tensors& inputs,
               std::chrono::milliseconds timeout, Describe describe) {
    const std::shared_ptr<tutti::Session> session = group_->session();
    auto work = c10::make_intrusive<Work>(group_, type, title, inputs);
    try {
      describe(Launch(session->world(), *work));
    } catch (const tutti::Error& error) {
      std::rethrow_exception(group_->Translate(error));
    }
    work->SetTimeout(timeout);
    group_->Keep(work);
    return work;
  }

  const std::shared_ptr<Group> group_;
  std::atomic<uint64_t> collectives_ = 0;
};

}  // namespace

c10::intrusive_ptr<c10d::Backend> NewBackend(const c10d::DistributedBackendOptions& options) {
  return c10::make_intrusive<Backend>(options);
}

}  // namespace tutti_torch
