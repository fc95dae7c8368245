#include "bootstrap/pmi_server.h"

#include <sys/socket.h>

#include <cstdlib>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/error.h"

namespace tutti::core {
namespace {

// An abort never counts as success.
int AbortStatus(const PmiMessage& request) {
  int code = 0;
  const bool valid = absl::SimpleAtoi(request.Field("exitcode"), &code) && code > 0 && code < 256;
  return valid ? code : EXIT_FAILURE;
}

}  // namespace

PmiServer::PmiServer(int ranks) : clients_(ranks) {
  // MPICH's programs speak PMI-1 too, and learn from this that they share one host.
  store_["PMI_process_mapping"] = absl::StrCat("(vector,(0,1,", ranks, "))");
}

absl::StatusOr<FileDescriptor> PmiServer::Connect(int rank) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    return ErrnoError(absl::StrCat("cannot make a socket for rank ", rank));
  }
  clients_[rank].socket = FileDescriptor(ends[0]);
  return FileDescriptor(ends[1]);
}

void PmiServer::Serve(int rank) {
  LineReader& reader = clients_[rank].reader;
  if (!reader.Receive(socket(rank))) return HangUp(rank);
  while (const std::optional<std::string> line = reader.TakeLine()) {
    const absl::StatusOr<PmiMessage> request = PmiMessage::Parse(*line);
    if (!request.ok()) {
      Notify(absl::StrCat("rank ", rank, ": ", MessageOf(request.status())));
      return HangUp(rank);
    }
    Handle(rank, *request);
  }
}

void PmiServer::NoteExit(int rank) {
  HangUp(rank);
  if (!first_exit_) first_exit_ = rank;
  ReleaseBarrierIfDecided();
}

void PmiServer::Handle(int rank, const PmiMessage& request) {
  const std::string command = request.Field("cmd");
  if (command == "barrier_in") {
    if (!std::exchange(clients_[rank].in_barrier, true)) ++in_barrier_;
    ReleaseBarrierIfDecided();
  } else if (command == "abort") {
    clients_[rank].abort_status = AbortStatus(request);  // No answer: the rank would go on.
  } else if (const std::optional<std::string> answer = Answer(request)) {
    Reply(rank, *answer);
  } else {
    Notify(absl::StrCat("rank ", rank, ": the PMI-1 command ", command, " is not supported"));
    HangUp(rank);
  }
}

std::optional<std::string> PmiServer::Answer(const PmiMessage& request) {
  const std::string command = request.Field("cmd");
  if (command == "get") {
    const auto entry = store_.find(request.Field("key"));
    if (entry == store_.end()) return "cmd=get_result rc=-1 msg=no_such_key";
    return "cmd=get_result rc=0 value=" + entry->second;
  }
  if (command == "put") {
    store_[request.Field("key")] = request.Field("value");
    return "cmd=put_result rc=0";
  }
  if (command == "init") return "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0";
  if (command == "get_maxes") return "cmd=maxes kvsname_max=256 keylen_max=64 vallen_max=1024";
  if (command == "get_my_kvsname") return absl::StrCat("cmd=my_kvsname kvsname=tutti_", getpid());
  if (command == "get_appnum") return "cmd=appnum appnum=0";
  if (command == "get_universe_size")
    return absl::StrCat("cmd=universe_size size=", clients_.size());
  if (command == "finalize") return "cmd=finalize_ack";
  return std::nullopt;
}

void PmiServer::ReleaseBarrierIfDecided() {
  if (in_barrier_ == 0 || (in_barrier_ < clients_.size() && !first_exit_)) return;
  std::string line = "cmd=barrier_out";
  if (first_exit_) absl::StrAppend(&line, " rc=-1 msg=rank_", *first_exit_, "_has_exited");
  for (int rank = 0; rank < std::ssize(clients_); ++rank) {
    if (std::exchange(clients_[rank].in_barrier, false)) Reply(rank, line);
  }
  in_barrier_ = 0;
}

// Never blocks: a rank that does not read its answers must not stall the launcher.
void PmiServer::Reply(int rank, const std::string& line) {
  if (!SendLine(socket(rank), line, MSG_DONTWAIT)) HangUp(rank);
}

}  // namespace tutti::core
