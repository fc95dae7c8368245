// The entry points that make, name and free communicators. The host makes every handle.

#include "mpi/session.h"

namespace tutti::core::mpi {
namespace {

// The host's constructor blocks, and a peer may reach it only once this rank has finished its part
// of an earlier collective. So the ranks first meet in the engine, which keeps those moving.
int Meet(Communicator& parent, MPI_Comm comm, Entry entry) {
  session->duplications.Finish(comm);
  const absl::Status status =
      parent.Run({.collective = Collective::kBarrier, .name = NameOf(entry)});
  return status.ok() ? MPI_SUCCESS : session->Fail(comm, status);
}

template <class... Arguments>
int OnHost(Entry entry, Arguments... arguments) {
  const Excursion outside(session->scheduler);
  return Next(entry, arguments...);
}

// For constructors that are collective over their parent. `Arguments` lie between it and the child.
template <Entry kEntry, class... Arguments>
struct Constructor {
  static int Duplicate(MPI_Comm comm, Arguments... arguments, MPI_Comm* child) {
    return Construct(comm, arguments..., child, [child](Communicator& parent) {
      std::unique_ptr<Communicator> copy;
      parent.Duplicate(copy).Free();
      session->communicators.Add(*child, std::move(copy));
    });
  }

  static int Regroup(MPI_Comm comm, Arguments... arguments, MPI_Comm* child) {
    return Construct(comm, arguments..., child, [child](Communicator& parent) {
      session->communicators.Adopt(*child, parent.DeriveContext(), NameOf(kEntry));
    });
  }

  template <class Function>
  static int Construct(MPI_Comm comm, Arguments... arguments, MPI_Comm* child, Function serve) {
    const Visit visit(session->scheduler);
    Communicator* parent = session->communicators.Find(comm);
    int code = parent == nullptr ? MPI_SUCCESS : Meet(*parent, comm, kEntry);
    if (code == MPI_SUCCESS) code = OnHost(kEntry, comm, arguments..., child);
    if (code == MPI_SUCCESS && parent != nullptr) serve(*parent);
    return code;
  }
};

template <Entry kEntry, class... Arguments>
void ServeDuplicate() {
  Serve(kEntry, Constructor<kEntry, Arguments...>::Duplicate);
}

template <Entry kEntry, class... Arguments>
void ServeRegroup() {
  Serve(kEntry, Constructor<kEntry, Arguments...>::Regroup);
}

int CreateGroup(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm* child) {
  constexpr Entry kEntry = Entry::MPI_Comm_create_group;
  const int code = Next(kEntry, comm, group, tag, child);
  const Visit visit(session->scheduler);
  if (code == MPI_SUCCESS && session->communicators.Find(comm) != nullptr) {
    session->communicators.Adopt(*child, std::nullopt, NameOf(kEntry));
  }
  return code;
}

int Merge(MPI_Comm intercomm, int high, MPI_Comm* child) {
  constexpr Entry kEntry = Entry::MPI_Intercomm_merge;
  const int code = Next(kEntry, intercomm, high, child);
  const Visit visit(session->scheduler);
  if (code == MPI_SUCCESS) session->communicators.Adopt(*child, std::nullopt, NameOf(kEntry));
  return code;
}

int StartDuplication(Duplications::Order order, MPI_Request* handle) {
  const Entry entry = order.info ? Entry::MPI_Comm_idup_with_info : Entry::MPI_Comm_idup;
  MPI_Comm comm = order.parent;
  const Visit visit(session->scheduler);
  Communicator* parent = session->communicators.Find(comm);
  session->Count(entry, parent != nullptr);
  if (parent == nullptr) {
    const Excursion outside(session->scheduler);
    MPI_Comm child = MPI_COMM_NULL;
    return order.Post(child, *handle);
  }
  Request* request = nullptr;
  const int code = session->duplications.Start(*parent, std::move(order), request);
  if (code == MPI_SUCCESS) *handle = session->tokens.Issue(*request, comm);
  return code;
}

int IdupWithInfo(MPI_Comm comm, MPI_Info info, MPI_Comm* child, MPI_Request* handle) {
  if (child == nullptr || handle == nullptr)
    return Raise(comm, NullArgument("MPI_Comm_idup_with_info"));
  return StartDuplication({comm, info, [child](MPI_Comm made) { *child = made; }}, handle);
}

int Idup(MPI_Comm comm, MPI_Comm* child, MPI_Request* handle) {
  if (child == nullptr || handle == nullptr) return Raise(comm, NullArgument("MPI_Comm_idup"));
  return StartDuplication({comm, std::nullopt, [child](MPI_Comm made) { *child = made; }}, handle);
}

int FreeCommunicator(MPI_Comm* comm) {
  if (comm != nullptr && session->duplications.any_under_way()) {
    const Visit visit(session->scheduler);
    session->duplications.PostAll(*comm);
  }
  return Next(Entry::MPI_Comm_free, comm);
}

int SetName(MPI_Comm comm, const char* name) {
  const int code = Next(Entry::MPI_Comm_set_name, comm, name);
  const Visit visit(session->scheduler);
  Communicator* communicator = session->communicators.Find(comm);
  if (code == MPI_SUCCESS && communicator != nullptr) communicator->SetName(name);
  return code;
}

// Open MPI's binding would hand over the address of a temporary, which a queued idup outlives.
int FortranDuplication(MPI_Fint comm, std::optional<MPI_Info> info, MPI_Fint* child,
                       MPI_Fint* request) {
  const Duplications::Order order = {PMPI_Comm_f2c(comm), info,
                                     [child](MPI_Comm made) { *child = PMPI_Comm_c2f(made); }};
  MPI_Comm made = MPI_COMM_NULL;
  MPI_Request handle = MPI_REQUEST_NULL;
  const int code = session == nullptr ? order.Post(made, handle) : StartDuplication(order, &handle);
  *request = PMPI_Request_c2f(handle);
  return code;
}

void FortranIdup(const MPI_Fint* comm, MPI_Fint* child, MPI_Fint* request, MPI_Fint* code) {
  *code = FortranDuplication(*comm, std::nullopt, child, request);
}

void FortranIdupWithInfo(const MPI_Fint* comm, const MPI_Fint* info, MPI_Fint* child,
                         MPI_Fint* request, MPI_Fint* code) {
  *code = FortranDuplication(*comm, PMPI_Info_f2c(*info), child, request);
}

}  // namespace

std::vector<Replacement> FortranReplacements() {
  std::vector<Replacement> replacements;
  if (!kOpenMpi) return replacements;
  for (const char* name : {"ompi_comm_idup_f", "mpi_comm_idup", "mpi_comm_idup_", "mpi_comm_idup__",
                           "pmpi_comm_idup_", "MPI_COMM_IDUP"}) {
    replacements.push_back({name, reinterpret_cast<AnyFunction>(FortranIdup)});
  }
  for (const char* name :
       {"ompi_comm_idup_with_info_f", "mpi_comm_idup_with_info", "mpi_comm_idup_with_info_",
        "mpi_comm_idup_with_info__", "pmpi_comm_idup_with_info_", "MPI_COMM_IDUP_WITH_INFO"}) {
    replacements.push_back({name, reinterpret_cast<AnyFunction>(FortranIdupWithInfo)});
  }
  return replacements;
}

void ServeConstructors() {
  using Ints = const int*;
  ServeDuplicate<Entry::MPI_Comm_dup>();
  ServeDuplicate<Entry::MPI_Comm_dup_with_info, MPI_Info>();
  ServeRegroup<Entry::MPI_Comm_split, int, int>();
  ServeRegroup<Entry::MPI_Comm_split_type, int, int, MPI_Info>();
  ServeRegroup<Entry::MPI_Comm_create, MPI_Group>();
  ServeRegroup<Entry::MPI_Cart_create, int, Ints, Ints, int>();
  ServeRegroup<Entry::MPI_Cart_sub, Ints>();
  ServeRegroup<Entry::MPI_Graph_create, int, Ints, Ints, int>();
  ServeRegroup<Entry::MPI_Dist_graph_create, int, Ints, Ints, Ints, Ints, MPI_Info, int>();
  ServeRegroup<Entry::MPI_Dist_graph_create_adjacent, int, Ints, Ints, int, Ints, Ints, MPI_Info,
               int>();
  Serve(Entry::MPI_Comm_create_group, CreateGroup);
  Serve(Entry::MPI_Intercomm_merge, Merge);
  Serve(Entry::MPI_Comm_idup, Idup);
  Serve(Entry::MPI_Comm_idup_with_info, IdupWithInfo);
  Serve(Entry::MPI_Comm_free, FreeCommunicator);
  Serve(Entry::MPI_Comm_set_name, SetName);
}

}  // namespace tutti::core::mpi
