#include "bootstrap/pmi_wire.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/error.h"

namespace tutti::core {
namespace {

constexpr size_t kLongestLine = size_t{64} << 10;
constexpr size_t kLongestQuote = 200;

std::string Quote(std::string_view line) {
  return absl::StrCat("\"", absl::CHexEscape(std::string(line.substr(0, kLongestQuote))), "\"");
}

}  // namespace

absl::StatusOr<PmiMessage> PmiMessage::Parse(std::string_view line) {
  PmiMessage message;
  for (const absl::string_view word :
       absl::StrSplit(absl::string_view(line.data(), line.size()), ' ')) {
    // A word without "=" is the rest of a "msg" with spaces in it.
    const size_t equals = word.find('=');
    if (equals == absl::string_view::npos) continue;
    message.fields_.emplace_back(word.substr(0, equals), word.substr(equals + 1));
  }
  if (message.Field("cmd").empty()) {
    return Error(Fault::kSystem, absl::StrCat(Quote(line), " is no PMI-1 message"));
  }
  return message;
}

std::string PmiMessage::Field(std::string_view name) const {
  for (const auto& [field, value] : fields_) {
    if (field == name) return value;
  }
  return "";
}

absl::StatusOr<PmiMessage> ParsePmiReply(std::string_view line, std::string_view command) {
  absl::StatusOr<PmiMessage> reply = PmiMessage::Parse(line);
  if (!reply.ok()) return reply;
  if (reply->Field("cmd") != command) {
    return Error(Fault::kSystem, absl::StrCat("the launcher answered ", Quote(line),
                                              " in place of ", std::string(command)));
  }
  if (const std::string code = reply->Field("rc"); !code.empty() && code != "0") {
    const std::string cause = absl::StrReplaceAll(reply->Field("msg"), {{"_", " "}});
    return Error(Fault::kSystem, absl::StrCat("start-up failed: ", absl::CHexEscape(cause),
                                              " (the launcher said ", Quote(line), ")"));
  }
  return reply;
}

bool LineReader::Receive(int socket) {
  std::array<char, 4096> buffer;
  const ssize_t count = TEMP_FAILURE_RETRY(read(socket, buffer.data(), buffer.size()));
  if (count <= 0) return false;
  pending_.append(buffer.data(), count);
  return pending_.size() <= kLongestLine;
}

std::optional<std::string> LineReader::TakeLine() {
  const size_t end = pending_.find('\n');
  if (end == std::string::npos) return std::nullopt;
  std::string line = pending_.substr(0, end);
  pending_.erase(0, end + 1);
  return line;
}

bool SendLine(int socket, std::string line, int flags) {
  line += '\n';
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(send(socket, rest.data(), rest.size(), flags | MSG_NOSIGNAL));
    if (count < 0) return false;
    rest.remove_prefix(count);
  }
  return true;
}

}  // namespace tutti::core
