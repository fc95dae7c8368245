// The launcher stores short texts by key, so a value goes there as pieces of base64.

#include "bootstrap/pmi_client.h"

#include <fcntl.h>

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/error.h"
#include "base/loaded_object.h"
#include "base/path_pattern.h"
#include "base/tcp.h"
#include "bootstrap/pmi_wire.h"
#include "bootstrap/store_exchange.h"

extern "C" [[gnu::weak, gnu::visibility("default")]] int PMPI_Init(int*, char***);

namespace tutti::core {
namespace {

constexpr char kEndMark = '.';  // Ends a rank's last piece; base64 never contains it.

// Some launchers read whole requests into 1,024 bytes, whatever length they allow a value.
constexpr size_t kLongestPiece = 640;

// An MPI of the MPICH family talks to the launcher over the same connection, which ends when either
// takes leave. So beside an MPI, Tutti does that only as the process exits.
struct {
  int socket;
  pid_t process;
} parting;

bool ProcessHasMpi() {
  return PMPI_Init != nullptr ||  // Linked statically.
         LoadedObject::Any([](LoadedObject& object) { return object.FindExport("PMPI_Init"); });
}

// Hydra serves only a process's latest connection, so an MPI's is shared, as under PMI_FD.
FileDescriptor ShareConnectionTo(const std::string& port) {
  for (const std::string& path : MatchingPaths("/proc/self/fd/*")) {
    const int number = std::stoi(path.substr(path.rfind('/') + 1));
    sockaddr_in peer{};
    socklen_t length = sizeof peer;
    if (getpeername(number, reinterpret_cast<sockaddr*>(&peer), &length) == 0 &&
        peer.sin_family == AF_INET && std::to_string(ntohs(peer.sin_port)) == port) {
      return FileDescriptor(fcntl(number, F_DUPFD_CLOEXEC, 0));
    }
  }
  return {};
}

void TakeLeave(int socket) {
  if (SendLine(socket, "cmd=finalize")) LineReader().Receive(socket);
}

// After the exit handlers, one of which may finalize the MPI.
[[gnu::destructor]] void TakeLeaveAtExit() {
  if (parting.process == getpid()) TakeLeave(parting.socket);
}

class PmiClient final : public StoreExchange {
 public:
  PmiClient(FileDescriptor socket, int rank, int size)
      : socket_(std::move(socket)), rank_(rank), size_(size) {}
  ~PmiClient() override {
    if (!greeted_) return;
    if (ProcessHasMpi()) {
      parting = {.socket = socket_.Release(), .process = getpid()};
    } else {
      TakeLeave(socket_.get());
    }
  }

  absl::Status LearnPlace(int id);
  absl::Status Greet();

  int rank() const override { return rank_; }
  int size() const override { return size_; }

 private:
  absl::StatusOr<PmiMessage> Ask(std::string request, std::string_view reply_command);
  absl::StatusOr<PmiMessage> Hear(std::string_view reply_command);
  absl::Status Put(int round, const std::string& bytes) override;
  absl::Status Barrier() override { return Ask("cmd=barrier_in", "barrier_out").status(); }
  absl::StatusOr<std::string> Get(int round, int rank) override;
  std::string Address(int round, int rank, size_t piece) const {
    return absl::StrCat("kvsname=", store_, " key=tutti-", round, "-", rank, "-", piece);
  }

  FileDescriptor socket_;
  LineReader reader_;
  int rank_;
  int size_;
  bool greeted_ = false;
  std::string store_;
  size_t piece_length_ = 0;
};

// The answer goes on with a line each for the size, the rank and a debugging flag.
absl::Status PmiClient::LearnPlace(int id) {
  auto reply = Ask(absl::StrCat("cmd=initack pmiid=", id), "initack");
  int debug = 0;
  for (const auto& [field, value] :
       {std::pair{"size", &size_}, {"rank", &rank_}, {"debug", &debug}}) {
    if (reply.ok()) reply = Hear("set");
    if (!reply.ok()) return reply.status();
    if (!absl::SimpleAtoi(reply->Field(field), value)) *value = -1;
  }
  if (rank_ >= 0 && rank_ < size_) return absl::OkStatus();
  return Error(Fault::kSystem, "the launcher states no usable rank and size");
}

absl::Status PmiClient::Greet() {
  auto reply = Ask("cmd=init pmi_version=1 pmi_subversion=1", "response_to_init");
  if (!reply.ok()) return reply.status();

  reply = Ask("cmd=get_maxes", "maxes");
  if (!reply.ok()) return reply.status();
  size_t value_limit = 0;  // Counts a terminating zero.
  if (!absl::SimpleAtoi(reply->Field("vallen_max"), &value_limit) || value_limit < 2) {
    return Error(Fault::kSystem, "the launcher states no usable vallen_max");
  }
  piece_length_ = std::min(value_limit - 1, kLongestPiece);

  reply = Ask("cmd=get_my_kvsname", "my_kvsname");
  if (!reply.ok()) return reply.status();
  store_ = reply->Field("kvsname");
  greeted_ = true;
  return absl::OkStatus();
}

absl::StatusOr<PmiMessage> PmiClient::Ask(std::string request, std::string_view reply_command) {
  SendLine(socket_.get(), std::move(request));  // If that fails, so does reading.
  return Hear(reply_command);
}

absl::StatusOr<PmiMessage> PmiClient::Hear(std::string_view reply_command) {
  do {
    if (const auto line = reader_.TakeLine()) return ParsePmiReply(*line, reply_command);
  } while (reader_.Receive(socket_.get()));
  return Error(Fault::kSystem, "lost the connection to the launcher");
}

absl::Status PmiClient::Put(int round, const std::string& bytes) {
  const std::string text = absl::WebSafeBase64Escape(bytes) + kEndMark;
  for (size_t piece = 0; piece * piece_length_ < text.size(); ++piece) {
    const std::string value = text.substr(piece * piece_length_, piece_length_);
    const auto reply =
        Ask(absl::StrCat("cmd=put ", Address(round, rank_, piece), " value=", value), "put_result");
    if (!reply.ok()) return reply.status();
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> PmiClient::Get(int round, int rank) {
  std::string text;
  for (size_t piece = 0; !text.ends_with(kEndMark); ++piece) {
    const auto reply = Ask(absl::StrCat("cmd=get ", Address(round, rank, piece)), "get_result");
    if (!reply.ok()) return reply.status();
    const std::string value = reply->Field("value");
    if (value.empty()) break;
    text += value;
  }
  std::string bytes;
  if (!text.ends_with(kEndMark) ||
      !absl::WebSafeBase64Unescape({text.data(), text.size() - 1}, &bytes)) {
    return Error(Fault::kSystem, absl::StrCat("the launcher garbled the data of rank ", rank));
  }
  return bytes;
}

}  // namespace

absl::StatusOr<std::unique_ptr<OutOfBand>> ConnectToPmi(FileDescriptor socket, int rank, int size) {
  auto client = std::make_unique<PmiClient>(std::move(socket), rank, size);
  if (absl::Status status = client->Greet(); !status.ok()) return status;
  return client;
}

absl::StatusOr<std::unique_ptr<OutOfBand>> ConnectToPmiPort(const std::string& address, int id) {
  const size_t colon = address.rfind(':');
  const std::string port = address.substr(colon + 1);
  FileDescriptor socket = ShareConnectionTo(port);
  if (!socket) socket = ConnectTcp(address.substr(0, colon), port);
  if (!socket) return Error(Fault::kSystem, "no launcher answers at PMI_PORT=" + address);
  auto client = std::make_unique<PmiClient>(std::move(socket), -1, 0);
  if (absl::Status status = client->LearnPlace(id); !status.ok()) return status;
  if (absl::Status status = client->Greet(); !status.ok()) return status;
  return client;
}

}  // namespace tutti::core
