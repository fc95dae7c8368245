// A note is its fields as text, with zero bytes between them.
#include "comm/diagnostics/note.h"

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

std::string EncodeNote(const Note& note) {
  const std::tuple fields{static_cast<int>(note.kind),
                          note.context,
                          note.sequence,
                          note.waited_milliseconds,
                          static_cast<int>(note.standing),
                          static_cast<int>(note.asked_by_another),
                          Printable(note.call),
                          Printable(note.other_wait),
                          FormatRanges(note.ranks)};
  return absl::StrJoin(fields, std::string(1, kSeparator));
}

std::optional<Note> DecodeNote(std::string_view bytes, int ranks) {
  const std::vector<std::string> fields = absl::StrSplit(
      absl::string_view(bytes.data(), bytes.size()), absl::MaxSplits(kSeparator, kFields));
  Note note;
  if (fields.size() != kFields || !ParseEnum(fields[0], Note::Kind::kAnswer, note.kind) ||
      !absl::SimpleAtoi(fields[1], &note.context) || !absl::SimpleAtoi(fields[2], &note.sequence) ||
      !absl::SimpleAtoi(fields[3], &note.waited_milliseconds) ||
      !ParseEnum(fields[4], Standing::kThrough, note.standing) ||
      !absl::SimpleAtob(fields[5], &note.asked_by_another)) {
    return std::nullopt;
  }
  note.call = Printable(fields[6]);
  note.other_wait = Printable(fields[7]);
  if (fields[8].empty()) return note;
  std::optional<std::vector<int>> listed = ParseRanges(fields[8], ranks);
  if (!listed) return std::nullopt;
  note.ranks = *std::move(listed);
  return note;
}

}  // namespace tutti::core
