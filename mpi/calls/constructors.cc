// The entry points that make, name, revoke and free communicators. The native MPI does each call as
// it stands, and the engine then follows suit without a message.

#include "mpi/session.h"

namespace tutti::core::mpi {
namespace {

// `Info` lies between the parent and the child, and `Handle` after the child.
template <Entry kEntry, class... Info>
struct Duplication {
  template <class... Handle>
  static int Call(MPI_Comm comm, Info... info, MPI_Comm* child, Handle... handle) {
    const int code = CallNative(kEntry, comm, info..., child, handle...);
    const EngineGuard guard(session->scheduler);
    Communicator* parent = session->communicators.Find(comm);
    if (sizeof...(handle) != 0) session->Count(kEntry, parent != nullptr);
    if (code == MPI_SUCCESS && parent != nullptr)
      session->communicators.AddDuplicate(*child, *parent);
    return code;
  }
};

// For the other constructors that are collective over their parent.
template <Entry kEntry, class... Arguments>
struct Regrouping {
  static int Call(MPI_Comm comm, Arguments... arguments, MPI_Comm* child) {
    const int code = CallNative(kEntry, comm, arguments..., child);
    const EngineGuard guard(session->scheduler);
    Communicator* parent = session->communicators.Find(comm);
    if (code == MPI_SUCCESS && parent != nullptr) {
      session->communicators.Adopt(*child, parent->DeriveContextId(), NameOf(kEntry));
    }
    return code;
  }
};

template <Entry kBlocking, Entry kNonblocking, class... Info>
void ServeDuplication() {
  Serve<Duplication<kBlocking, Info...>::template Call<>>(kBlocking);
  Serve<Duplication<kNonblocking, Info...>::template Call<MPI_Request*>>(kNonblocking);
}

template <Entry kEntry, class... Arguments>
void ServeRegrouping() {
  Serve<Regrouping<kEntry, Arguments...>::Call>(kEntry);
}

int CreateGroup(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm* child) {
  constexpr Entry kEntry = Entry::MPI_Comm_create_group;
  const int code = CallNative(kEntry, comm, group, tag, child);
  const EngineGuard guard(session->scheduler);
  if (code == MPI_SUCCESS && session->communicators.Find(comm) != nullptr) {
    session->communicators.Adopt(*child, std::nullopt, NameOf(kEntry));
  }
  return code;
}

int Merge(MPI_Comm intercomm, int high, MPI_Comm* child) {
  constexpr Entry kEntry = Entry::MPI_Intercomm_merge;
  const int code = CallNative(kEntry, intercomm, high, child);
  const EngineGuard guard(session->scheduler);
  if (code == MPI_SUCCESS) {
    session->communicators.Adopt(*child, std::nullopt, NameOf(kEntry),
                                 Communicators::Origin::kAnyWorld);
  }
  return code;
}

template <Entry kEntry>
int FreeCommunicator(MPI_Comm* comm) {
  const Communicators::Freeing freeing(comm == nullptr ? MPI_COMM_NULL : *comm);
  return CallNative(kEntry, comm);
}

// Where that takes effect, the native MPI refuses all further collectives.
int Revoke(MPI_Comm comm) {
  const int code = CallNative(Entry::MPIX_Comm_revoke, comm);
  int revoked = 0;
  if (code == MPI_SUCCESS && NativeHas(Entry::MPIX_Comm_is_revoked)) {
    CallNative(Entry::MPIX_Comm_is_revoked, comm, &revoked);
  }
  const EngineGuard guard(session->scheduler);
  if (revoked != 0) session->communicators.Forget(comm);
  return code;
}

int SetName(MPI_Comm comm, const char* name) {
  const int code = CallNative(Entry::MPI_Comm_set_name, comm, name);
  const EngineGuard guard(session->scheduler);
  Communicator* communicator = session->communicators.Find(comm);
  if (code == MPI_SUCCESS && communicator != nullptr) communicator->SetName(name);
  return code;
}

}  // namespace

void ServeConstructors() {
  using enum Entry;
  using Ints = const int*;
  ServeDuplication<MPI_Comm_dup, MPI_Comm_idup>();
  ServeDuplication<MPI_Comm_dup_with_info, MPI_Comm_idup_with_info, MPI_Info>();
  ServeRegrouping<MPI_Comm_split, int, int>();
  ServeRegrouping<MPI_Comm_split_type, int, int, MPI_Info>();
  ServeRegrouping<MPI_Comm_create, MPI_Group>();
  ServeRegrouping<MPI_Cart_create, int, Ints, Ints, int>();
  ServeRegrouping<MPI_Cart_sub, Ints>();
  ServeRegrouping<MPI_Graph_create, int, Ints, Ints, int>();
  ServeRegrouping<MPI_Dist_graph_create, int, Ints, Ints, Ints, Ints, MPI_Info, int>();
  ServeRegrouping<MPI_Dist_graph_create_adjacent, int, Ints, Ints, int, Ints, Ints, MPI_Info,
                  int>();
  Serve<CreateGroup>(MPI_Comm_create_group);
  Serve<Merge>(MPI_Intercomm_merge);
  Serve<FreeCommunicator<MPI_Comm_free>>(MPI_Comm_free);
  Serve<FreeCommunicator<MPI_Comm_disconnect>>(MPI_Comm_disconnect);
  Serve<Revoke>(MPIX_Comm_revoke);
  Serve<SetName>(MPI_Comm_set_name);
}

}  // namespace tutti::core::mpi
