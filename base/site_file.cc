#include "base/site_file.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/error.h"
#include "base/read_file.h"
#include "base/settings.h"

namespace tutti::core {
namespace {

using Text = absl::string_view;

// As a shell reads it: in quotes, or up to a comment.
absl::StatusOr<std::string> ValueIn(Text text) {
  size_t end = std::min(text.find(" #"), text.find("\t#"));
  Text value = absl::StripAsciiWhitespace(text.substr(0, end));
  if (absl::StartsWith(value, "\"") || absl::StartsWith(value, "'")) {
    text = absl::StripAsciiWhitespace(text);
    end = text.find(text[0], 1);
    if (end == Text::npos) return Error(Fault::kSetting, "a quote is not closed");
    const Text rest = absl::StripAsciiWhitespace(text.substr(end + 1));
    if (!rest.empty() && rest[0] != '#')
      return Error(Fault::kSetting, "text follows the closing quote");
    value = text.substr(1, end - 1);
    if (text[0] == '\'') return std::string(value);
  }
  if (absl::StrContains(value, '$') || absl::StartsWith(value, "~"))
    return Error(Fault::kSetting, "variables and ~ are not expanded; write the value out");
  return std::string(value);
}

absl::StatusOr<std::string> AssignmentIn(Text line) {
  if (absl::StartsWith(line, "export ") || absl::StartsWith(line, "export\t"))
    line.remove_prefix(sizeof "export");
  const size_t equals = line.find('=');
  const std::string name =
      absl::AsciiStrToUpper(absl::StripAsciiWhitespace(line.substr(0, equals)));
  if (equals == Text::npos || !name.starts_with("TUTTI_"))
    return Error(Fault::kSetting, "expected a line such as TUTTI_WATCHDOG=600, in UTF-8");
  if (name == "TUTTI_SITE_FILE") return Error(Fault::kSetting, "a site's file cannot name another");
  absl::StatusOr<std::string> value = ValueIn(line.substr(equals + 1));
  if (!value.ok()) return value;
  std::string assignment = name + "=" + *value;
  if (absl::Status status = ParseSettings({&assignment, 1}).status(); !status.ok()) return status;
  return assignment;
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ReadSiteFile(const std::string& path,
                                                      std::vector<std::string>* warnings) {
  const absl::StatusOr<std::string> text = ReadSmallFile(path);
  if (!text.ok()) return Error(Fault::kSetting, "TUTTI_SITE_FILE: " + MessageOf(text.status()));
  std::vector<std::string> assignments;
  int number = 0;
  const std::string lines =
      absl::StrReplaceAll(absl::StripPrefix(*text, "\xef\xbb\xbf"), {{"\r\n", "\n"}, {"\r", "\n"}});
  for (Text line : absl::StrSplit(lines, '\n')) {
    const std::string place = absl::StrCat(path, ":", ++number, ": ");
    line = absl::StripAsciiWhitespace(line);
    if (line.empty() || line[0] == '#') continue;
    const absl::StatusOr<std::string> assignment = AssignmentIn(line);
    if (!assignment.ok()) return Error(Fault::kSetting, place + MessageOf(assignment.status()));
    assignments.push_back(*assignment);
    if (warnings == nullptr) continue;
    for (const std::string& warning : UnknownSettingWarnings({&*assignment, 1}))
      warnings->push_back(place + warning);
  }
  return assignments;
}

}  // namespace tutti::core
