// Sends, receives and probes, while the run is recorded or replayed.

#include <memory>
#include <utility>

#include "mpi/replay/state.h"
#include "mpi/session.h"

namespace tutti::core::mpi {
namespace {

replay::CallEvent CallEventOf(Action action, int peer, int tag, MPI_Comm comm) {
  return {action, LoggedPeer(peer), LoggedTag(tag), replaying->NumberOf(comm)};
}

int Reachable(int peer) { return TheJournal().alone() ? MPI_PROC_NULL : peer; }

// Returns the destination to send to.
int BeginSend(int destination, int tag, MPI_Comm comm) {
  TheJournal().Stamp(CallEventOf(Action::kSend, destination, tag, comm));
  return Reachable(destination);
}

// Returns the source to post it with.
int Begin(Activity& receive) { return NativePeer(TheJournal().Begin(receive)); }

// A bad buffer is left for the native MPI to refuse.
[[gnu::noinline]] void AddReceiveArea(Activity& receive, void* buffer, MPI_Count count,
                                      MPI_Datatype handle) {
  const EngineGuard guard(session->scheduler);
  const Datatype* type = session->datatypes.Find(handle);
  if (type == nullptr) type = session->datatypes.Learn(handle).value_or(nullptr);
  if (type != nullptr) receive.receive_area.Add({buffer, static_cast<size_t>(count), *type}, type);
}

Activity ReceiveInto(void* buffer, MPI_Count count, MPI_Datatype handle,
                     const replay::CallEvent& call) {
  Activity receive = {.call = call};
  if (TheJournal().has_payloads() && count > 0) AddReceiveArea(receive, buffer, count, handle);
  return receive;
}

// `post` takes the place for the running request.
template <class Post>
int Track(Activity& receive, MPI_Request* handle, const Post& post) {
  MPI_Request running = MPI_REQUEST_NULL;
  const int code = post(handle == nullptr ? nullptr : &running);
  if (code == MPI_SUCCESS && handle != nullptr) {
    *handle = replaying->requests.Issue(std::move(receive), running);
  }
  return code;
}

// A copy that the program cannot free.
std::shared_ptr<MPI_Datatype> Keep(MPI_Datatype type) {
  const auto release = [](MPI_Datatype* kept) {
    PMPI_Type_free(kept);
    delete kept;
  };
  std::shared_ptr<MPI_Datatype> kept(new MPI_Datatype(MPI_DATATYPE_NULL), release);
  PMPI_Type_dup(type == MPI_DATATYPE_NULL ? MPI_BYTE : type, kept.get());
  return kept;
}

template <class Count, class... Handle>
[[gnu::noinline]] int SendAfresh(const void* buffer, Count count, MPI_Datatype type,
                                 int destination, int tag, MPI_Comm comm, Handle... handle,
                                 Entry entry) {
  return Below(entry, buffer, count, type, BeginSend(destination, tag, comm), tag, comm, handle...);
}

// A peer may be waiting for it, so the usual way saves no register and ends in a jump.
template <class Count, class... Handle>
[[gnu::always_inline]] inline int Send(Entry entry, const void* buffer, Count count,
                                       MPI_Datatype type, int destination, int tag, MPI_Comm comm,
                                       Handle... handle) {
  if (comm == MPI_COMM_WORLD &&
      TheJournal().TryStampAgain({Action::kSend, LoggedPeer(destination), tag})) [[likely]] {
    return Below(entry, buffer, count, type, destination, tag, comm, handle...);
  }
  return SendAfresh<Count, Handle...>(buffer, count, type, destination, tag, comm, handle...,
                                      entry);
}

template <class Count>
int SendInit(Entry entry, const void* buffer, Count count, MPI_Datatype type, int destination,
             int tag, MPI_Comm comm, MPI_Request* handle) {
  return Below(entry, buffer, count, type, Reachable(destination), tag, comm, handle);
}

template <class Count>
[[gnu::noinline]] int RecvAfresh(void* buffer, Count count, MPI_Datatype type, int source, int tag,
                                 MPI_Comm comm, MPI_Status& status, Entry entry) {
  Activity receive =
      ReceiveInto(buffer, count, type, CallEventOf(Action::kReceive, source, tag, comm));
  return Conclude(receive, Below(entry, buffer, count, type, Begin(receive), tag, comm, &status),
                  status);
}

// A peer may be waiting for the answer, so the usual way does without an Activity.
template <class Count>
[[gnu::always_inline]] inline int Recv(Entry entry, void* buffer, Count count, MPI_Datatype type,
                                       int source, int tag, MPI_Comm comm, MPI_Status* wanted) {
  replay::Journal& journal = TheJournal();
  const StatusSlot slot(wanted);
  MPI_Status& status = *slot.get();
  const replay::CallEvent call = CallEventOf(Action::kReceive, source, tag, comm);
  if (journal.has_payloads() || !journal.TryStampAgain(call)) {
    return RecvAfresh(buffer, count, type, source, tag, comm, status, entry);
  }
  const replay::Tick clock = journal.clock();
  const int code = Below(entry, buffer, count, type, source, tag, comm, &status);
  if (code == MPI_SUCCESS && journal.TryConcludeAgain(clock, OutcomeOf(status))) [[likely]] {
    return MPI_SUCCESS;
  }
  return Conclude({.call = call, .clock = clock}, code, status);
}

template <class Count>
int Irecv(Entry entry, void* buffer, Count count, MPI_Datatype type, int source, int tag,
          MPI_Comm comm, MPI_Request* handle) {
  Activity receive =
      ReceiveInto(buffer, count, type, CallEventOf(Action::kReceive, source, tag, comm));
  return Track(receive, handle, [&](MPI_Request* running) {
    return Below(entry, buffer, count, type, Begin(receive), tag, comm, running);
  });
}

template <class Count, Entry kIrecv>
int RecvInit(Entry entry, void* buffer, Count count, MPI_Datatype type, int source, int tag,
             MPI_Comm comm, MPI_Request* handle) {
  const int code = Below(entry, buffer, count, type, Reachable(source), tag, comm, handle);
  if (code != MPI_SUCCESS) return code;
  *handle = replaying->requests.IssuePersistent(
      ReceiveInto(buffer, count, type, CallEventOf(Action::kReceive, source, tag, comm)), *handle,
      [=, kept = Keep(type)](int logged, MPI_Request* running) {
        return Below(kIrecv, buffer, count, *kept, logged, tag, comm, running);
      });
  return code;
}

template <class Count>
int Sendrecv(Entry entry, const void* input, Count send_count, MPI_Datatype send_type,
             int destination, int send_tag, void* output, Count count, MPI_Datatype type,
             int source, int tag, MPI_Comm comm, MPI_Status* wanted) {
  destination = BeginSend(destination, send_tag, comm);
  Activity receive =
      ReceiveInto(output, count, type, CallEventOf(Action::kReceive, source, tag, comm));
  const StatusSlot status(wanted);
  const int code = Below(entry, input, send_count, send_type, destination, send_tag, output, count,
                         type, Begin(receive), tag, comm, status.get());
  return Conclude(receive, code, *status.get());
}

template <class Count>
int SendrecvReplace(Entry entry, void* buffer, Count count, MPI_Datatype type, int destination,
                    int send_tag, int source, int tag, MPI_Comm comm, MPI_Status* wanted) {
  destination = BeginSend(destination, send_tag, comm);
  Activity receive =
      ReceiveInto(buffer, count, type, CallEventOf(Action::kReceive, source, tag, comm));
  const StatusSlot status(wanted);
  const int code = Below(entry, buffer, count, type, destination, send_tag, Begin(receive), tag,
                         comm, status.get());
  return Conclude(receive, code, *status.get());
}

// Programs tell a real handle from MPI_MESSAGE_NO_PROC, so a rank that is alone needs one.
MPI_Message NewMessage() {
  MPI_Request send = MPI_REQUEST_NULL;
  PMPI_Isend(nullptr, 0, MPI_BYTE, 0, 0, MPI_COMM_SELF, &send);
  PMPI_Request_free(&send);
  MPI_Message message = MPI_MESSAGE_NULL;
  PMPI_Mprobe(0, 0, MPI_COMM_SELF, &message, MPI_STATUS_IGNORE);
  return message;
}

// That message is never received: MPICH 4.0 crashes on one that a job of one sent itself.
void BeginMatched(Activity& receive, MPI_Message* message) {
  Begin(receive);
  if (TheJournal().alone() && message != nullptr) *message = MPI_MESSAGE_NO_PROC;
}

template <class Count>
int Mrecv(Entry entry, void* buffer, Count count, MPI_Datatype type, MPI_Message* message,
          MPI_Status* wanted) {
  Activity receive = ReceiveInto(buffer, count, type, {.action = Action::kMatchedReceive});
  BeginMatched(receive, message);
  const StatusSlot status(wanted);
  return Conclude(receive, Below(entry, buffer, count, type, message, status.get()), *status.get());
}

template <class Count>
int Imrecv(Entry entry, void* buffer, Count count, MPI_Datatype type, MPI_Message* message,
           MPI_Request* handle) {
  Activity receive = ReceiveInto(buffer, count, type, {.action = Action::kMatchedReceive});
  BeginMatched(receive, message);
  return Track(receive, handle, [&](MPI_Request* running) {
    return Below(entry, buffer, count, type, message, running);
  });
}

// Waits for the message of a probe, whose source the log has given.
int AwaitMessage(const Activity& probe, int source, MPI_Comm comm, MPI_Status* status) {
  return Below(Entry::MPI_Probe, source, NativeTag(probe.call.tag), comm, status);
}

int AwaitMessage(const Activity& probe, int source, MPI_Comm comm, MPI_Message* message,
                 MPI_Status* status) {
  if (!TheJournal().alone() || probe.call.peer == replay::kNoPeer) {
    return Below(Entry::MPI_Mprobe, source, NativeTag(probe.call.tag), comm, message, status);
  }
  static MPI_Message stand_in = NewMessage();
  *message = stand_in;
  return MPI_SUCCESS;
}

template <Action kAction, class... Message>
struct Probes {
  static int Blocking(Entry /*entry*/, int source, int tag, MPI_Comm comm, Message... message,
                      MPI_Status* wanted) {
    Activity probe = {.call = CallEventOf(kAction, source, tag, comm)};
    const StatusSlot status(wanted);
    const int code = AwaitMessage(probe, Begin(probe), comm, message..., status.get());
    return Conclude(probe, code, *status.get());
  }

  static int Polling(Entry entry, int source, int tag, MPI_Comm comm, int* found,
                     Message... message, MPI_Status* wanted) {
    if (found == nullptr) return Below(entry, source, tag, comm, found, message..., wanted);
    Activity probe = {.call = CallEventOf(kAction, source, tag, comm)};
    const StatusSlot status(wanted);
    int code = MPI_SUCCESS;
    const auto poll = [&] {
      code = Below(entry, source, tag, comm, found, message..., status.get());
      return code == MPI_SUCCESS && *found != 0;
    };
    const auto await = [&](int logged) {
      code = AwaitMessage(probe, NativePeer(logged), comm, message..., status.get());
    };
    *found = TheJournal().TryProbe(probe, poll, await) ? 1 : 0;
    return *found != 0 ? Conclude(probe, code, *status.get()) : code;
  }
};

}  // namespace

// clang-format off
#define TUTTI_INTERPOSE_WITH_COUNT(Count, c)                                                   \
  Interpose<Send<Count>, MPI_Send##c, MPI_Ssend##c, MPI_Rsend##c, MPI_Bsend##c>();             \
  Interpose<Send<Count, MPI_Request*>,                                                         \
            MPI_Isend##c, MPI_Issend##c, MPI_Irsend##c, MPI_Ibsend##c>();                      \
  Interpose<SendInit<Count>,                                                                   \
            MPI_Send_init##c, MPI_Ssend_init##c, MPI_Rsend_init##c, MPI_Bsend_init##c>();      \
  Interpose<Recv<Count>, MPI_Recv##c>();                                                       \
  Interpose<Irecv<Count>, MPI_Irecv##c>();                                                     \
  Interpose<RecvInit<Count, MPI_Irecv##c>, MPI_Recv_init##c>();                                \
  Interpose<Sendrecv<Count>, MPI_Sendrecv##c>();                                               \
  Interpose<SendrecvReplace<Count>, MPI_Sendrecv_replace##c>();                                \
  Interpose<Mrecv<Count>, MPI_Mrecv##c>();                                                     \
  Interpose<Imrecv<Count>, MPI_Imrecv##c>()
// clang-format on

void InterposeMessages() {
  using enum Entry;
  TUTTI_INTERPOSE_WITH_COUNT(int, );
  TUTTI_INTERPOSE_WITH_COUNT(MPI_Count, _c);
  Interpose<Probes<Action::kProbe>::Blocking, MPI_Probe>();
  Interpose<Probes<Action::kTryProbe>::Polling, MPI_Iprobe>();
  Interpose<Probes<Action::kMatchedProbe, MPI_Message*>::Blocking, MPI_Mprobe>();
  Interpose<Probes<Action::kTryMatchedProbe, MPI_Message*>::Polling, MPI_Improbe>();
}

}  // namespace tutti::core::mpi
