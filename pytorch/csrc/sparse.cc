#include "sparse.h"

#include <ATen/ops/_sparse_coo_tensor_unsafe.h>
#include <c10/util/accumulate.h>
#include <c10/util/hash.h>

#include <memory>
#include <utility>
#include <vector>

namespace tutti_torch {
namespace {

class SparseSum : public std::enable_shared_from_this<SparseSum> {
 public:
  explicit SparseSum(at::Tensor tensor) : tensor_(std::move(tensor)) {}

  void GatherCounts(tutti::Communicator& communicator, Work& work) {
    own_ = tensor_.coalesce();
    const size_t form = c10::get_hash(own_.sizes().vec(), own_.sparse_dim(), own_.scalar_type());
    header_ = {own_._nnz(), form};
    headers_.resize(communicator.size());
    // The second step starts whenever it can, so it must not take its turn among the group's calls.
    auto [duplicate, ready] = communicator.StartDuplicate();
    communicator_ = std::move(duplicate);
    Then(work, &SparseSum::GatherEntries);
    work.Add(std::move(ready));
    work.Add(communicator.Start(tutti::Allgather(header_, headers_)));
  }

 private:
  struct Header {
    int64_t entries = 0;
    size_t form = 0;
  };

  void Then(Work& work, void (SparseSum::*step)(Work&)) {
    work.Then([self = shared_from_this(), step](Work& same) {
      const BelowAutograd guard;
      (*self.*step)(same);
    });
  }

  void GatherEntries(Work& work) {
    for (size_t rank = 0; rank < headers_.size(); ++rank) {
      TORCH_CHECK_VALUE(headers_[rank].form == headers_[0].form,
                        "tutti: the sparse tensors of ranks 0 and ", rank,
                        " differ in shape, type or number of sparse dimensions");
    }
    Then(work, &SparseSum::AddUp);
    indices_ = GatherRows(work, own_._indices().t());
    values_ = GatherRows(work, own_._values());
  }

  // `rows` has one for each entry.
  at::Tensor GatherRows(Work& work, const at::Tensor& rows) {
    const size_t row_bytes = c10::multiply_integers(rows.sizes().slice(1)) * rows.element_size();
    std::vector<int64_t> shape = rows.sizes().vec();
    shape[0] = 0;
    std::vector<size_t> bytes;
    for (const Header& header : headers_) {
      shape[0] += header.entries;
      bytes.push_back(header.entries * row_bytes);
    }
    at::Tensor all = rows.new_empty(shape);
    const Bytes out = buffers_.Output(all);
    work.Add(communicator_.Start(tutti::Allgatherv(buffers_.Input(rows), out, {bytes})));
    return all;
  }

  void AddUp(Work& /*work*/) {
    tensor_.copy_(at::_sparse_coo_tensor_unsafe(indices_.t(), values_, own_.sizes(), own_.options())
                      .coalesce());
  }

  at::Tensor tensor_;
  at::Tensor own_;
  Header header_;
  std::vector<Header> headers_;
  tutti::Communicator communicator_;
  Operands buffers_;
  at::Tensor indices_;
  at::Tensor values_;
};

}  // namespace

void StartSparseAllreduce(tutti::Communicator& communicator, Work& work, const at::Tensor& tensor,
                          c10d::ReduceOp::RedOpType op) {
  CheckDevice(tensor);
  TORCH_CHECK_VALUE(op == c10d::ReduceOp::SUM, "tutti: sparse tensors take only ReduceOp.SUM");
  const BelowAutograd guard;
  work.operands().Declare(tensor);
  std::make_shared<SparseSum>(tensor)->GatherCounts(communicator, work);
}

}  // namespace tutti_torch
