// The host's calls that block or poll. The background thread may be off, and never runs a user's
// operation, so while collectives are under way these drive the engine too.

#include <algorithm>
#include <climits>
#include <vector>

#include "mpi/session.h"

#if MPI_VERSION >= 4
// Only called from large-count entry points, which a host that lacks these does not have either.
#pragma weak PMPI_Isend_c
#pragma weak PMPI_Issend_c
#pragma weak PMPI_Irsend_c
#pragma weak PMPI_Irecv_c
#pragma weak PMPI_Imrecv_c
#endif

namespace tutti::core::mpi {
namespace {

// Makes one pass of progress. False if there is nothing to drive, so that the host may block.
bool DriveEngine() {
  if (!session->tokens.any_out()) return false;
  const Visit visit(session->scheduler);
  if (session->idle()) return false;
  session->Drive();
  return true;
}

// Repeats `poll`, which takes a flag, while the engine is busy, and then falls back on `block`.
template <class Poll, class Block>
int Await(Poll poll, Block block) {
  while (DriveEngine()) {
    int done = 0;
    const int code = poll(&done);
    if (code != MPI_SUCCESS || done != 0) return code;
  }
  return block();
}

int AwaitRequest(MPI_Request& request, MPI_Status* status) {
  return Await([&](int* done) { return PMPI_Test(&request, done, status); },
               [&] { return PMPI_Wait(&request, status); });
}

template <Entry kEntry, auto kStart, class Count>
int Send(const void* buffer, Count count, MPI_Datatype type, int peer, int tag, MPI_Comm comm) {
  if (!DriveEngine()) return Next(kEntry, buffer, count, type, peer, tag, comm);
  MPI_Request request = MPI_REQUEST_NULL;
  const int code = kStart(buffer, count, type, peer, tag, comm, &request);
  return code != MPI_SUCCESS ? code : AwaitRequest(request, MPI_STATUS_IGNORE);
}

template <Entry kEntry, auto kStart, class Count>
int Recv(void* buffer, Count count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
         MPI_Status* status) {
  if (peer == MPI_PROC_NULL || !DriveEngine()) {
    return Next(kEntry, buffer, count, type, peer, tag, comm, status);
  }
  MPI_Request request = MPI_REQUEST_NULL;
  const int code = kStart(buffer, count, type, peer, tag, comm, &request);
  return code != MPI_SUCCESS ? code : AwaitRequest(request, status);
}

template <Entry kEntry, auto kStart, class Count>
int Mrecv(void* buffer, Count count, MPI_Datatype type, MPI_Message* message, MPI_Status* status) {
  if (message == nullptr || *message == MPI_MESSAGE_NO_PROC || !DriveEngine()) {
    return Next(kEntry, buffer, count, type, message, status);
  }
  MPI_Request request = MPI_REQUEST_NULL;
  const int code = kStart(buffer, count, type, message, &request);
  return code != MPI_SUCCESS ? code : AwaitRequest(request, status);
}

template <Entry kEntry, auto kStartSend, auto kRecv, class Count>
int Sendrecv(const void* input, Count send_count, MPI_Datatype send_type, int destination,
             int send_tag, void* output, Count count, MPI_Datatype type, int source, int tag,
             MPI_Comm comm, MPI_Status* status) {
  if (!DriveEngine()) {
    return Next(kEntry, input, send_count, send_type, destination, send_tag, output, count, type,
                source, tag, comm, status);
  }
  MPI_Request send = MPI_REQUEST_NULL;
  const int started = kStartSend(input, send_count, send_type, destination, send_tag, comm, &send);
  if (started != MPI_SUCCESS) return started;
  const int received = kRecv(output, count, type, source, tag, comm, status);
  const int sent = AwaitRequest(send, MPI_STATUS_IGNORE);
  return received != MPI_SUCCESS ? received : sent;
}

constexpr auto kRecv = Recv<Entry::MPI_Recv, PMPI_Irecv, int>;
constexpr auto kSendrecv = Sendrecv<Entry::MPI_Sendrecv, PMPI_Isend, kRecv, int>;

template <Entry kEntry, class Count>
int SendrecvReplace(void* buffer, Count count, MPI_Datatype type, int destination, int send_tag,
                    int source, int tag, MPI_Comm comm, MPI_Status* status) {
  MPI_Count item_bytes = 0;
  const bool busy = DriveEngine();
  if (busy && type != MPI_DATATYPE_NULL) PMPI_Type_size_x(type, &item_bytes);
  // MPI_Pack counts bytes in an int.
  if (!busy || count < 0 || count > INT_MAX / std::max<MPI_Count>(item_bytes, 1)) {
    return Next(kEntry, buffer, count, type, destination, send_tag, source, tag, comm, status);
  }
  const auto items = static_cast<int>(count);
  int capacity = 0;
  int length = 0;
  int code = PMPI_Pack_size(items, type, comm, &capacity);
  std::vector<char> packed(capacity + size_t{1});
  if (code == MPI_SUCCESS) {
    code = PMPI_Pack(buffer, items, type, packed.data(), capacity, &length, comm);
  }
  if (code != MPI_SUCCESS) return code;
  return kSendrecv(packed.data(), length, MPI_PACKED, destination, send_tag, buffer, items, type,
                   source, tag, comm, status);
}

int Probe(int source, int tag, MPI_Comm comm, MPI_Status* status) {
  return Await([&](int* found) { return PMPI_Iprobe(source, tag, comm, found, status); },
               [&] { return Next(Entry::MPI_Probe, source, tag, comm, status); });
}

int Mprobe(int source, int tag, MPI_Comm comm, MPI_Message* message, MPI_Status* status) {
  return Await([&](int* found) { return PMPI_Improbe(source, tag, comm, found, message, status); },
               [&] { return Next(Entry::MPI_Mprobe, source, tag, comm, message, status); });
}

int WinWait(MPI_Win window) {
  return Await([&](int* done) { return PMPI_Win_test(window, done); },
               [&] { return Next(Entry::MPI_Win_wait, window); });
}

template <Entry kEntry, class... Arguments>
int Poll(Arguments... arguments) {
  DriveEngine();
  return Next(kEntry, arguments...);
}

template <Entry kEntry, class... Arguments>
void ServePoll() {
  Serve(kEntry, Poll<kEntry, Arguments...>);
}

void ServeLargeCountWaits() {
#if MPI_VERSION >= 4
  constexpr auto kLargeRecv = Recv<Entry::MPI_Recv_c, PMPI_Irecv_c, MPI_Count>;
  Serve(Entry::MPI_Send_c, Send<Entry::MPI_Send_c, PMPI_Isend_c, MPI_Count>);
  Serve(Entry::MPI_Ssend_c, Send<Entry::MPI_Ssend_c, PMPI_Issend_c, MPI_Count>);
  Serve(Entry::MPI_Rsend_c, Send<Entry::MPI_Rsend_c, PMPI_Irsend_c, MPI_Count>);
  Serve(Entry::MPI_Recv_c, kLargeRecv);
  Serve(Entry::MPI_Mrecv_c, Mrecv<Entry::MPI_Mrecv_c, PMPI_Imrecv_c, MPI_Count>);
  Serve(Entry::MPI_Sendrecv_c,
        Sendrecv<Entry::MPI_Sendrecv_c, PMPI_Isend_c, kLargeRecv, MPI_Count>);
  Serve(Entry::MPI_Sendrecv_replace_c, SendrecvReplace<Entry::MPI_Sendrecv_replace_c, MPI_Count>);
#endif
}

}  // namespace

void ServeHostWaits() {
  Serve(Entry::MPI_Send, Send<Entry::MPI_Send, PMPI_Isend, int>);
  Serve(Entry::MPI_Ssend, Send<Entry::MPI_Ssend, PMPI_Issend, int>);
  Serve(Entry::MPI_Rsend, Send<Entry::MPI_Rsend, PMPI_Irsend, int>);
  Serve(Entry::MPI_Recv, kRecv);
  Serve(Entry::MPI_Mrecv, Mrecv<Entry::MPI_Mrecv, PMPI_Imrecv, int>);
  Serve(Entry::MPI_Sendrecv, kSendrecv);
  Serve(Entry::MPI_Sendrecv_replace, SendrecvReplace<Entry::MPI_Sendrecv_replace, int>);
  Serve(Entry::MPI_Probe, Probe);
  Serve(Entry::MPI_Mprobe, Mprobe);
  Serve(Entry::MPI_Win_wait, WinWait);
  ServePoll<Entry::MPI_Iprobe, int, int, MPI_Comm, int*, MPI_Status*>();
  ServePoll<Entry::MPI_Improbe, int, int, MPI_Comm, int*, MPI_Message*, MPI_Status*>();
  ServePoll<Entry::MPI_Parrived, MPI_Request, int, int*>();
  ServePoll<Entry::MPI_Win_test, MPI_Win, int*>();
  ServeLargeCountWaits();
}

}  // namespace tutti::core::mpi
