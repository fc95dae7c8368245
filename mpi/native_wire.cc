#include "mpi/native_wire.h"

#include <sched.h>

#include <algorithm>
#include <array>
#include <bit>
#include <climits>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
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

NativeWire::NativeWire(MPI_Comm world, BlockPool& blocks, double link_timeout_seconds)
    : blocks_(blocks) {
  PMPI_Comm_dup(world, &comm_);
  PMPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN);
  int level = MPI_THREAD_SINGLE;
  PMPI_Query_thread(&level);
  open_to_progress_thread_ = level == MPI_THREAD_MULTIPLE;
  WatchNextRank(link_timeout_seconds);
  for (size_t i = 0; i < kReceives; ++i) {
    PostReceive(PooledBytes(blocks_, sizeof(Header) + kPacketBytes));
  }
}

void NativeWire::WatchNextRank(double link_timeout_seconds) {
  constexpr int kAddressTag = 1;
  int rank = 0;
  int ranks = 0;
  PMPI_Comm_rank(comm_, &rank);
  PMPI_Comm_size(comm_, &ranks);
  next_rank_ = (rank + 1) % ranks;
  struct {
    int port;
    std::array<char, HOST_NAME_MAX + 1> host;
  } address = {lifeline_.port()};
  lifeline_.host().copy(address.host.data(), HOST_NAME_MAX);
  PMPI_Sendrecv_replace(&address, sizeof address, MPI_BYTE, (rank + ranks - 1) % ranks, kAddressTag,
                        next_rank_, kAddressTag, comm_, MPI_STATUS_IGNORE);
  next_host_ = address.host.data();
  lifeline_.Watch(next_host_, address.port, link_timeout_seconds);
}

NativeWire::~NativeWire() {
  // A transfer with a rank that has failed may never end. The native MPI then keeps its bytes.
  for (size_t i = 0; i < receives_.size(); ++i) {
    int done = 0;
    PMPI_Cancel(&receives_[i]);
    PMPI_Test(&receives_[i], &done, MPI_STATUS_IGNORE);
    if (done != 0) continue;
    PMPI_Request_free(&receives_[i]);
    inboxes_[i].Leak();
  }
  for (size_t i = 0; i < sends_.size(); ++i) {
    PMPI_Request_free(&sends_[i]);
    outgoing_[i].bytes.Leak();
  }
  PMPI_Comm_free(&comm_);
}

bool NativeWire::MayCall() const {
  return open_to_progress_thread_ || !ProgressThread::IsCurrent();
}

void NativeWire::PostReceive(PooledBytes inbox) {
  receives_.reserve(std::bit_ceil(receives_.size() + 1));
  const PooledBytes& bytes = inboxes_.emplace_back(std::move(inbox));
  Check(CallForWire(PMPI_Irecv, bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE,
                    MPI_ANY_SOURCE, 0, comm_, &receives_.emplace_back(MPI_REQUEST_NULL)),
        0);
}

// A receive that has matched a large packet stays open until its sender calls MPI again. If that
// has befallen all of them, the packets of other ranks need more.
void NativeWire::ReceiveOverflow() {
  int found = 0;
  CallForWire(PMPI_Iprobe, MPI_ANY_SOURCE, 0, comm_, &found, MPI_STATUS_IGNORE);
  if (found == 0) return;
  PostReceive(PooledBytes(blocks_, sizeof(Header) + kPacketBytes));
  idle_polls_ = kIdlePollsBetweenProbes - 1;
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
  int index = MPI_UNDEFINED;
  int done = 0;
  MPI_Status status{};
  const int code = CallForWire(PMPI_Testany, static_cast<int>(receives_.size()), receives_.data(),
                               &index, &done, &status);
  Check(code, std::max(status.MPI_SOURCE, 0));
  if (done == 0 || index == MPI_UNDEFINED) {
    if (++idle_polls_ % kIdlePollsBetweenProbes == 0) ReceiveOverflow();
    return false;
  }
  PooledBytes inbox = std::move(inboxes_[index]);
  inboxes_.erase(inboxes_.begin() + index);
  receives_.erase(receives_.begin() + index);
  const absl::Cleanup repost = [&] {
    if (receives_.size() < kReceives) PostReceive(std::move(inbox));
  };
  if (code != MPI_SUCCESS) return false;
  int count = 0;
  PMPI_Get_count(&status, MPI_BYTE, &count);
  const std::span<const std::byte> packet(inbox.data(), count);
  const size_t header_bytes = std::min(sizeof(Header), packet.size());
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

void NativeWire::CheckPeers() {
  if (!lifeline_.HasSnapped()) return;
  listener_->OnLost(next_rank_, Error(Fault::kPeerFailed,
                                      absl::StrCat("rank ", next_rank_, " (host ", next_host_,
                                                   ") died or failed, or the link to it was cut")));
}

void NativeWire::Close(const std::function<bool()>& settled) {
  const Instant deadline = Clock::now() + std::chrono::seconds(1);
  while (MayCall() && !(settled() && sends_.empty() && deferred_.empty()) &&
         Clock::now() < deadline) {
    if (!Poll()) sched_yield();
  }
  lifeline_.Cut();  // A thread that may not call MPI has no other way to pass a failure on.
}

void NativeWire::Check(int code, int peer) {
  if (code == MPI_SUCCESS || listener_ == nullptr) return;
  listener_->OnLost(peer, NativeStatus(code, "a message between hosts"));
}

}  // namespace tutti::core::mpi
