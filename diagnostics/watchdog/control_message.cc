// A note is its fields as text, with zero bytes between them.
#include "diagnostics/watchdog/control_message.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/ranges.h"

namespace tutti::core {
namespace {

constexpr size_t kFields = 9;
constexpr char kSeparator = '\0';

// A communicator's name may hold anything.
std::string Printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, '?');
  return text;
}

template <class Enum>
bool ParseEnum(const std::string& text, Enum last, Enum& value) {
  uint32_t number = 0;
  if (!absl::SimpleAtoi(text, &number) || number > static_cast<uint32_t>(last)) return false;
  value = static_cast<Enum>(number);
  return true;
}

}  // namespace

std::string EncodeControlMessage(const ControlMessage& message) {
  const std::tuple fields{static_cast<int>(message.kind),
                          message.context,
                          message.sequence,
                          message.waited_milliseconds,
                          static_cast<int>(message.call_status),
                          static_cast<int>(message.asked_by_another),
                          Printable(message.call),
                          Printable(message.other_wait),
                          FormatRanges(message.ranks)};
  return absl::StrJoin(fields, std::string(1, kSeparator));
}

std::optional<ControlMessage> DecodeControlMessage(std::string_view bytes, int ranks) {
  const std::vector<std::string> fields = absl::StrSplit(
      absl::string_view(bytes.data(), bytes.size()), absl::MaxSplits(kSeparator, kFields));
  ControlMessage message;
  if (fields.size() != kFields ||
      !ParseEnum(fields[0], ControlMessage::Kind::kAnswer, message.kind) ||
      !absl::SimpleAtoi(fields[1], &message.context) ||
      !absl::SimpleAtoi(fields[2], &message.sequence) ||
      !absl::SimpleAtoi(fields[3], &message.waited_milliseconds) ||
      !ParseEnum(fields[4], CallStatus::kDone, message.call_status) ||
      !absl::SimpleAtob(fields[5], &message.asked_by_another)) {
    return std::nullopt;
  }
  message.call = Printable(fields[6]);
  message.other_wait = Printable(fields[7]);
  if (fields[8].empty()) return message;
  std::optional<std::vector<int>> listed = ParseRanges(fields[8], ranks);
  if (!listed) return std::nullopt;
  message.ranks = *std::move(listed);
  return message;
}

}  // namespace tutti::core
