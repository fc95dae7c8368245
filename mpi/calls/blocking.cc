#include "mpi/calls/blocking.h"

#include <optional>

#include "mpi/native.h"

namespace tutti::core::mpi {
namespace {

template <Entry kEntry, class Count>
int WatchedSend(const void* buffer, Count count, MPI_Datatype type, int destination, int tag,
                MPI_Comm comm) {
  const BlockingCall call(kEntry, __builtin_return_address(0), comm, {destination, tag});
  return CallNative(kEntry, buffer, count, type, destination, tag, comm);
}

template <Entry kEntry, class Count>
int WatchedRecv(void* buffer, Count count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
                MPI_Status* status) {
  const BlockingCall call(kEntry, __builtin_return_address(0), comm, BlockingCall::kNone,
                          {source, tag});
  return CallNative(kEntry, buffer, count, type, source, tag, comm, status);
}

template <Entry kEntry, class Count>
int WatchedSendrecv(const void* input, Count send_count, MPI_Datatype send_type, int destination,
                    int send_tag, void* output, Count count, MPI_Datatype type, int source, int tag,
                    MPI_Comm comm, MPI_Status* status) {
  const BlockingCall call(kEntry, __builtin_return_address(0), comm, {destination, send_tag},
                          {source, tag});
  return CallNative(kEntry, input, send_count, send_type, destination, send_tag, output, count,
                    type, source, tag, comm, status);
}

template <Entry kEntry, class Count>
int WatchedReplace(void* buffer, Count count, MPI_Datatype type, int destination, int send_tag,
                   int source, int tag, MPI_Comm comm, MPI_Status* status) {
  const BlockingCall call(kEntry, __builtin_return_address(0), comm, {destination, send_tag},
                          {source, tag});
  return CallNative(kEntry, buffer, count, type, destination, send_tag, source, tag, comm, status);
}

template <Entry kEntry, class... Results>
int WatchedProbe(int source, int tag, MPI_Comm comm, Results... results) {
  const BlockingCall call(kEntry, __builtin_return_address(0), comm, BlockingCall::kNone,
                          {source, tag});
  return CallNative(kEntry, source, tag, comm, results...);
}

template <class Count, Entry kRecv, Entry kSendrecv, Entry kReplace, Entry... kSends>
void WatchMessages() {
  SetTarget(kRecv, WatchedRecv<kRecv, Count>);
  SetTarget(kSendrecv, WatchedSendrecv<kSendrecv, Count>);
  SetTarget(kReplace, WatchedReplace<kReplace, Count>);
  (SetTarget(kSends, WatchedSend<kSends, Count>), ...);
}

std::optional<NativeCall::Envelope> ReadEnvelope(const BlockingSlot::Envelope& envelope) {
  const int peer = envelope.peer;
  const int tag = envelope.tag;
  if (peer == MPI_PROC_NULL) return std::nullopt;
  return NativeCall::Envelope{peer == MPI_ANY_SOURCE ? kAnySource : peer,
                              tag == MPI_ANY_TAG ? kAnyTag : tag};
}

}  // namespace

BlockingCalls::BlockingCalls(Engine& engine, Communicators& communicators)
    : engine_(engine), communicators_(communicators) {
  int level = MPI_THREAD_SINGLE;
  PMPI_Query_thread(&level);
  concurrent_ = level == MPI_THREAD_MULTIPLE;
  using enum Entry;
  WatchMessages<int, MPI_Recv, MPI_Sendrecv, MPI_Sendrecv_replace, MPI_Send, MPI_Ssend,
                MPI_Rsend>();
  WatchMessages<MPI_Count, MPI_Recv_c, MPI_Sendrecv_c, MPI_Sendrecv_replace_c, MPI_Send_c,
                MPI_Ssend_c, MPI_Rsend_c>();
  SetTarget(MPI_Probe, WatchedProbe<MPI_Probe, MPI_Status*>);
  SetTarget(MPI_Mprobe, WatchedProbe<MPI_Mprobe, MPI_Message*, MPI_Status*>);
  const EngineGuard guard(engine_.scheduler());
  engine_.SetNativeCalls(this);
}

BlockingCalls::~BlockingCalls() {
  const EngineGuard guard(engine_.scheduler());
  engine_.SetNativeCalls(nullptr);
}

BlockingSlot& BlockingCalls::SlotOfThisThread() {
  static std::atomic<size_t> threads = 0;
  thread_local BlockingSlot& slot = slots_[threads++ % kSlots];
  return slot;
}

std::vector<NativeCall> BlockingCalls::Lasting(Instant now) {
  std::vector<NativeCall> calls;
  for (size_t i = 0; i < (concurrent_ ? kSlots : 1); ++i) {
    const BlockingSlot& slot = slots_[i];
    Sighting& sighting = sightings_[i];
    if (const uint32_t changes = slot.changes; changes != sighting.changes || changes % 2 == 0) {
      sighting = {changes, now};
      continue;
    }
    Communicator* twin = communicators_.Find(slot.comm);
    const NativeCall call = {NameOf(slot.entry),
                             ReadEnvelope(slot.to),
                             ReadEnvelope(slot.from),
                             twin != nullptr ? &twin->context() : nullptr,
                             slot.site,
                             now - sighting.since,
                             slots_[1].changes != 0};
    if (slot.changes == sighting.changes) calls.push_back(call);
  }
  return calls;
}

}  // namespace tutti::core::mpi
