// The MPI call that a Call stands for, in each form.

#include <dlfcn.h>

#include "tests/mpi/random/call.h"
#include "tests/mpi/random/report.h"

#if defined(OPEN_MPI) && MPI_VERSION < 4
#include <mpi-ext.h>
// Open MPI 5 runs this program too, and has dropped the X.
#define PERSISTENT(Name) reinterpret_cast<decltype(&MPIX_##Name##_init)>(FindInit(#Name))
#else
#define PERSISTENT(Name) MPI_##Name##_init
#endif

#define ISSUE(Name, Iname, ...)                                            \
  (form_ == Form::kBlocking ? MPI_##Name(__VA_ARGS__ __VA_OPT__(, ) comm_) \
   : form_ == Form::kNonblocking                                           \
       ? MPI_##Iname(__VA_ARGS__ __VA_OPT__(, ) comm_, request)            \
       : PERSISTENT(Name)(__VA_ARGS__ __VA_OPT__(, ) comm_, MPI_INFO_NULL, request))

// The arguments that describe a buffer.
#define EQUAL(buffer) buffer->count(), buffer->type()
#define V(buffer) buffer->counts(), buffer->displacements(), buffer->type()
#define W(buffer) buffer->counts(), buffer->displacements(), buffer->types()
#define WIDE(buffer) buffer->counts(), buffer->wide_displacements(), buffer->types()

namespace tutti::test {
namespace {

[[maybe_unused]] void* FindInit(const std::string& name) {
  void* function = dlsym(RTLD_DEFAULT, ("MPI_" + name + "_init").c_str());
  return function != nullptr ? function : dlsym(RTLD_DEFAULT, ("MPIX_" + name + "_init").c_str());
}

}  // namespace

std::vector<MPI_Request> Call::Issue() {
  Doing(name_);
  std::vector<MPI_Request> requests(1);
  if (pattern_ == Pattern::kShift) {
    requests = IssueShift();
  } else if (IsReduction()) {
    IssueReduction(requests.data());
  } else if (pattern_ >= Pattern::kNeighborAllgather) {
    IssueNeighborhood(requests.data());
  } else {
    IssueMovement(requests.data());
  }
  if (frees_handles_) {
    send_->FreeTypes();
    receive_->FreeTypes();
    if (reduction_) reduction_->FreeOp();
  }
  return requests;
}

void Call::IssueMovement(MPI_Request* request) {
  const bool scatters = pattern_ == Pattern::kScatter;
  void* in = in_place_ && !scatters ? MPI_IN_PLACE : send_->data();
  void* out = in_place_ && scatters ? MPI_IN_PLACE : receive_->data();
  const bool equal = spacing_ == Spacing::kEqual;
  switch (pattern_) {
    case Pattern::kBarrier:
      ISSUE(Barrier, Ibarrier);
      break;
    case Pattern::kBcast:
      rank_ == root_ ? ISSUE(Bcast, Ibcast, in, EQUAL(send_), root_)
                     : ISSUE(Bcast, Ibcast, out, EQUAL(receive_), root_);
      break;
    case Pattern::kGather:
      equal ? ISSUE(Gather, Igather, in, EQUAL(send_), out, EQUAL(receive_), root_)
            : ISSUE(Gatherv, Igatherv, in, EQUAL(send_), out, V(receive_), root_);
      break;
    case Pattern::kScatter:
      equal ? ISSUE(Scatter, Iscatter, in, EQUAL(send_), out, EQUAL(receive_), root_)
            : ISSUE(Scatterv, Iscatterv, in, V(send_), out, EQUAL(receive_), root_);
      break;
    case Pattern::kAllgather:
      equal ? ISSUE(Allgather, Iallgather, in, EQUAL(send_), out, EQUAL(receive_))
            : ISSUE(Allgatherv, Iallgatherv, in, EQUAL(send_), out, V(receive_));
      break;
    default:
      if (equal) ISSUE(Alltoall, Ialltoall, in, EQUAL(send_), out, EQUAL(receive_));
      if (spacing_ == Spacing::kV) ISSUE(Alltoallv, Ialltoallv, in, V(send_), out, V(receive_));
      if (spacing_ == Spacing::kW) ISSUE(Alltoallw, Ialltoallw, in, W(send_), out, W(receive_));
  }
}

void Call::IssueNeighborhood(MPI_Request* request) {
  void* in = send_->data();
  void* out = receive_->data();
  if (pattern_ == Pattern::kNeighborAllgather) {
    spacing_ == Spacing::kEqual
        ? ISSUE(Neighbor_allgather, Ineighbor_allgather, in, EQUAL(send_), out, EQUAL(receive_))
        : ISSUE(Neighbor_allgatherv, Ineighbor_allgatherv, in, EQUAL(send_), out, V(receive_));
  } else if (spacing_ == Spacing::kEqual) {
    ISSUE(Neighbor_alltoall, Ineighbor_alltoall, in, EQUAL(send_), out, EQUAL(receive_));
  } else if (spacing_ == Spacing::kV) {
    ISSUE(Neighbor_alltoallv, Ineighbor_alltoallv, in, V(send_), out, V(receive_));
  } else {
    ISSUE(Neighbor_alltoallw, Ineighbor_alltoallw, in, WIDE(send_), out, WIDE(receive_));
  }
}

void Call::IssueReduction(MPI_Request* request) {
  void* in = in_place_ ? MPI_IN_PLACE : send_->data();
  void* out = receive_->data();
  MPI_Datatype type = send_->type();
  MPI_Op op = reduction_->op();
  switch (pattern_) {
    case Pattern::kReduce:
      ISSUE(Reduce, Ireduce, in, out, EQUAL(send_), op, root_);
      break;
    case Pattern::kAllreduce:
      ISSUE(Allreduce, Iallreduce, in, out, EQUAL(send_), op);
      break;
    case Pattern::kScan:
      ISSUE(Scan, Iscan, in, out, EQUAL(send_), op);
      break;
    case Pattern::kExscan:
      ISSUE(Exscan, Iexscan, in, out, EQUAL(send_), op);
      break;
    default:
      spacing_ == Spacing::kEqual
          ? ISSUE(Reduce_scatter_block, Ireduce_scatter_block, in, out, shares_[0], type, op)
          : ISSUE(Reduce_scatter, Ireduce_scatter, in, out, shares_.data(), type, op);
  }
}

std::vector<MPI_Request> Call::IssueShift() {
  const int to = (rank_ + root_) % ranks_;
  const int from = (rank_ + ranks_ - root_) % ranks_;
  // Persistent ones start in any order, so each needs a tag of its own.
  const int tag = 2 + CurrentStep() % 30000;
  void* in = send_->data();
  void* out = receive_->data();
  std::vector<MPI_Request> requests(2);
  if (form_ == Form::kBlocking) {
    MPI_Sendrecv(in, EQUAL(send_), to, tag, out, EQUAL(receive_), from, tag, comm_,
                 MPI_STATUS_IGNORE);
  } else if (form_ == Form::kNonblocking) {
    MPI_Issend(in, EQUAL(send_), to, tag, comm_, &requests[0]);
    MPI_Irecv(out, EQUAL(receive_), from, tag, comm_, &requests[1]);
  } else {
    MPI_Send_init(in, EQUAL(send_), to, tag, comm_, &requests[0]);
    MPI_Recv_init(out, EQUAL(receive_), from, tag, comm_, &requests[1]);
  }
  return requests;
}

}  // namespace tutti::test
