#include "diagnostics/status/status_client.h"

#include <poll.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/abstract_socket.h"
#include "base/clock.h"
#include "base/error.h"
#include "diagnostics/status/status_socket.h"

namespace tutti::core {
namespace {

using namespace std::chrono_literals;

constexpr Duration kMaxWait = 3s;
constexpr size_t kRanksAtOnce = 256;  // Each takes a descriptor.

std::string ProcPath(pid_t pid, const char* file) { return absl::StrCat("/proc/", pid, "/", file); }

struct ProcessFacts {
  pid_t parent = 0;
  uid_t owner = 0;
  bool ended = false;  // Its parent has yet to collect it.
};

// Nothing if there is no such process. Its folder's owner would not do: once it has ended, that is
// root.
std::optional<ProcessFacts> FactsOf(pid_t pid) {
  std::ifstream status(ProcPath(pid, "status"));
  ProcessFacts facts;
  for (std::string line; std::getline(status, line);) {
    std::istringstream words(line);
    std::string key;
    words >> key;
    if (key == "State:")
      facts.ended = line.find("(zombie)") != line.npos || line.find("(dead)") != line.npos;
    if (key == "PPid:") words >> facts.parent;
    if (uid_t real = 0; key == "Uid:" && words >> real >> facts.owner) return facts;
  }
  return std::nullopt;
}

bool DescendsFrom(pid_t pid, pid_t ancestor) {
  while (pid != ancestor && pid > 0) pid = FactsOf(pid).value_or(ProcessFacts()).parent;
  return pid == ancestor;
}

// Why the process cannot be inspected, or OK.
absl::Status CheckAccess(pid_t pid) {
  const std::optional<ProcessFacts> facts = FactsOf(pid);
  if (!facts || facts->ended)
    return Error(Fault::kSystem, absl::StrCat("process ", pid, " has ended"));
  if (MayInspect(geteuid(), facts->owner)) return absl::OkStatus();
  return Error(Fault::kSystem, absl::StrCat("process ", pid, " belongs to another user"));
}

// What a folder holds. Processes come and go, so an error only ends the list.
std::vector<std::filesystem::path> Entries(const std::string& folder) {
  std::vector<std::filesystem::path> paths;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; entry != end;
       entry.increment(error)) {
    paths.push_back(entry->path());
  }
  return paths;
}

// The names of status sockets, by what a descriptor of theirs links to.
std::map<std::string, std::string> ListStatusSockets() {
  constexpr size_t kInodeColumn = 6;
  std::map<std::string, std::string> names;
  std::ifstream table("/proc/net/unix");
  for (std::string line; std::getline(table, line);) {
    const std::vector<std::string> columns = absl::StrSplit(line, ' ', absl::SkipEmpty());
    if (columns.size() == kInodeColumn + 2 &&
        columns.back().starts_with(absl::StrCat("@", kStatusSocketPrefix))) {
      names["socket:[" + columns[kInodeColumn] + "]"] = '\0' + columns.back().substr(1);
    }
  }
  return names;
}

absl::Status Silent(pid_t pid) {
  if (absl::Status access = CheckAccess(pid); !access.ok()) return access;
  return Error(Fault::kSystem,
               absl::StrCat("process ", pid,
                            " does not answer: stopped, or outside Tutti with no progress thread"));
}

absl::StatusOr<FileDescriptor> Connect(const RankSocket& rank) {
  FileDescriptor connection = NewStatusSocket();
  SocketName name(rank.name);
  if (connection && connect(connection.get(), name.get(), name.length) == 0) return connection;
  if (errno == EAGAIN) return Silent(rank.pid);
  if (errno == ECONNREFUSED)
    return Error(Fault::kSystem, absl::StrCat("process ", rank.pid, " has left its job"));
  return ErrnoError(absl::StrCat("cannot reach process ", rank.pid));
}

absl::StatusOr<std::string> ReadAnswer(const FileDescriptor& connection, pid_t pid,
                                       Instant deadline) {
  std::string text;
  std::array<char, 4096> buffer;
  for (ssize_t count = 1; count > 0;) {
    pollfd readable{.fd = connection.get(), .events = POLLIN};
    const auto milliseconds = std::max<int64_t>((deadline - Clock::now()) / 1ms, 0);
    if (poll(&readable, 1, static_cast<int>(milliseconds)) != 1) return Silent(pid);
    count = read(connection.get(), buffer.data(), buffer.size());
    text.append(buffer.data(), std::max<ssize_t>(count, 0));
  }
  if (!text.empty()) return text;
  return Silent(pid);
}

}  // namespace

absl::StatusOr<std::vector<RankSocket>> FindRanks(std::optional<pid_t> ancestor) {
  if (ancestor && !FactsOf(*ancestor)) {
    return Error(Fault::kSystem, absl::StrCat("there is no process ", *ancestor));
  }
  std::map<std::string, std::string> sockets = ListStatusSockets();
  std::vector<RankSocket> ranks;
  for (const std::filesystem::path& process : Entries("/proc")) {
    pid_t pid = 0;
    if (!absl::SimpleAtoi(process.filename().string(), &pid) || !CheckAccess(pid).ok() ||
        (ancestor && !DescendsFrom(pid, *ancestor))) {
      continue;
    }
    for (const std::filesystem::path& descriptor : Entries(ProcPath(pid, "fd"))) {
      std::error_code error;
      // Taken out, because a forked child has the socket too.
      const auto socket = sockets.extract(std::filesystem::read_symlink(descriptor, error));
      if (!socket.empty()) ranks.push_back({pid, socket.mapped()});
    }
  }
  if (absl::Status access = ancestor ? CheckAccess(*ancestor) : absl::OkStatus();
      ranks.empty() && !access.ok())
    return access;
  return ranks;
}

std::vector<absl::StatusOr<std::string>> AskRanks(const std::vector<RankSocket>& ranks) {
  std::vector<absl::StatusOr<std::string>> answers;
  while (answers.size() < ranks.size()) {
    const size_t end = std::min(answers.size() + kRanksAtOnce, ranks.size());
    std::vector<absl::StatusOr<FileDescriptor>> connections;
    for (size_t i = answers.size(); i < end; ++i) connections.push_back(Connect(ranks[i]));
    const Instant deadline = Clock::now() + kMaxWait;
    for (const auto& connection : connections) {
      const pid_t pid = ranks[answers.size()].pid;
      answers.push_back(connection.ok() ? ReadAnswer(*connection, pid, deadline)
                                        : connection.status());
    }
  }
  return answers;
}

}  // namespace tutti::core
