#include "mpi/native_wire.h"

#include <sched.h>

#include <algorithm>
#include <bit>

#include "absl/cleanup/cleanup.h"
#include "base/clock.h"
#include "coll/sched/progress_source.h"
#include "coll/sched/progress_thread.h"

namespace tutti::core::mpi {
namespace {

thread_local bool wire_is_calling = false;

template <class... Parameters, class... Arguments>
int CallForWire(int (*function)(Parameters...), Arguments... arguments) {
  wire_is_calling = true;
  const int code = function(arguments...);
  wire_is_calling = false;
  return code;
}

}  // namespace

bool NativeWire::IsCalling() { return wire_is_calling; }

NativeWire::NativeWire(BlockPool& blocks) : blocks_(blocks) {
  PMPI_Comm_dup(MPI_COMM_WORLD, &comm_);
  PMPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN);
  int level = MPI_THREAD_SINGLE;
  PMPI_Query_thread(&level);
  open_to_progress_thread_ = level == MPI_THREAD_MULTIPLE;
  for (size_t i = 0; i < kReceives; ++i) {
    inboxes_[i] = PooledBytes(blocks_, sizeof(Header) + kPacketBytes);
    PostReceive(i);
  }
}

NativeWire::~NativeWire() {
  for (MPI_Request& receive : receives_) {
    if (receive == MPI_REQUEST_NULL) continue;
    PMPI_Cancel(&receive);
    PMPI_Wait(&receive, MPI_STATUS_IGNORE);
  }
  // A send to a rank that has failed may never end. The native MPI then keeps its copy of the
  // bytes.
  for (size_t i = 0; i < sends_.size(); ++i) {
    PMPI_Request_free(&sends_[i]);
    outgoing_[i].bytes.Leak();
  }
  PMPI_Comm_free(&comm_);
}

bool NativeWire::MayCall() const {
  return open_to_progress_thread_ || !ProgressThread::IsCurrent();
}

void NativeWire::PostReceive(size_t index) {
  const PooledBytes& inbox = inboxes_[index];
  Check(CallForWire(PMPI_Irecv, inbox.data(), static_cast<int>(inbox.size()), MPI_BYTE,
                    MPI_ANY_SOURCE, 0, comm_, &receives_[index]),
        0);
}

bool NativeWire::Start(WireOperation& operation) {
  MayCall() ? Send(operation) : deferred_.PushBack(operation);
  return false;
}

void NativeWire::Send(WireOperation& operation) {
  Packet packet = {PooledBytes(blocks_, sizeof(Header) + operation.data.size()), &operation};
  std::ranges::copy(operation.data, std::ranges::copy(operation.header, packet.bytes.data()).out);
  sends_.reserve(std::bit_ceil(sends_.size() + 1));
  const PooledBytes& bytes = outgoing_.emplace_back(std::move(packet)).bytes;
  MPI_Request& request = sends_.emplace_back(MPI_REQUEST_NULL);
  Check(CallForWire(PMPI_Isend, bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE,
                    operation.peer, 0, comm_, &request),
        operation.peer);
}

bool NativeWire::Poll() {
  if (!MayCall()) return false;
  while (!deferred_.empty()) Send(deferred_.PopFront());
  // One event at a time. A test that finds nothing runs the native MPI's progress, which may even
  // give up the core, and the step that the last event readied would wait for that.
  return EndSends() || TakeArrival();
}

bool NativeWire::TakeArrival() {
  const size_t index = oldest_receive_;
  int done = 0;
  MPI_Status status{};
  const int code = CallForWire(PMPI_Test, &receives_[index], &done, &status);
  Check(code, std::max(status.MPI_SOURCE, 0));
  if (done == 0 || code != MPI_SUCCESS) return false;
  int count = 0;
  PMPI_Get_count(&status, MPI_BYTE, &count);
  const std::span<const std::byte> packet(inboxes_[index].data(), count);
  const size_t header_bytes = std::min(sizeof(Header), packet.size());
  oldest_receive_ = (index + 1) % kReceives;
  const absl::Cleanup repost = [&] { PostReceive(index); };
  listener_->OnPacket(packet.first(header_bytes), packet.subspan(header_bytes));
  return true;
}

bool NativeWire::EndSends() {
  if (sends_.empty()) return false;
  ended_.resize(sends_.size());
  int count = 0;
  Check(CallForWire(PMPI_Testsome, static_cast<int>(sends_.size()), sends_.data(), &count,
                    ended_.data(), MPI_STATUSES_IGNORE),
        outgoing_.front().operation->peer);
  if (count <= 0) return false;
  IntrusiveList<WireOperation, WireOperation> done;
  for (size_t i = sends_.size(); i-- > 0;) {
    if (sends_[i] != MPI_REQUEST_NULL) continue;
    done.PushBack(*outgoing_[i].operation);
    sends_[i] = sends_.back();
    sends_.pop_back();
    std::swap(outgoing_[i], outgoing_.back());
    outgoing_.pop_back();
  }
  while (!done.empty()) listener_->OnOperationDone(done.PopFront());
  return true;
}

std::optional<int> NativeWire::Arm() { return MayCall() ? kMustBePolled : -1; }

void NativeWire::Close(const std::function<bool()>& settled) {
  const Instant deadline = Clock::now() + std::chrono::seconds(1);
  while (MayCall() && !(settled() && sends_.empty() && deferred_.empty()) &&
         Clock::now() < deadline) {
    if (!Poll()) sched_yield();
  }
}

void NativeWire::Check(int code, int peer) {
  if (code == MPI_SUCCESS || listener_ == nullptr) return;
  listener_->OnLost(peer, NativeStatus(code, "a message between hosts"));
}

}  // namespace tutti::core::mpi
