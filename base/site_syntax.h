// How a site's file is written. It needs libc alone, since the preloaded library reads it too.
#pragma once

#include <strings.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <string_view>

namespace tutti::core {

inline constexpr char kDefaultSiteFile[] = "/etc/tutti.conf";

// Unlike substr, these two cannot throw.
inline std::string_view TextBefore(std::string_view text, size_t end) {
  return {text.data(), std::min(end, text.size())};
}

inline std::string_view TextFrom(std::string_view text, size_t start) {
  text.remove_prefix(std::min(start, text.size()));
  return text;
}

inline std::string_view Trimmed(std::string_view text) {
  constexpr char kSpace[] = " \t\n\v\f\r";
  text = TextFrom(text, text.find_first_not_of(kSpace));
  return TextBefore(text, text.find_last_not_of(kSpace) + 1);
}

// In either case.
inline bool Spells(std::string_view text, const char* word) {
  return text.size() == std::strlen(word) && strncasecmp(text.data(), word, text.size()) == 0;
}

inline std::optional<bool> ParseSwitch(std::string_view text) {
  const auto is_given = [&](const char* word) { return Spells(Trimmed(text), word); };
  if (std::ranges::any_of(std::array{"on", "1", "yes", "y", "true", "t"}, is_given)) return true;
  if (std::ranges::any_of(std::array{"off", "0", "no", "n", "false", "f"}, is_given)) return false;
  return std::nullopt;
}

struct SiteLine {
  std::string_view name;  // In any case.
  std::string_view value;
  const char* fault = nullptr;
};

// The value is read as a shell would: in quotes, or up to a comment.
inline SiteLine SplitSiteLine(std::string_view line) {
  if (TextBefore(line, 7) == "export " || TextBefore(line, 7) == "export\t") line.remove_prefix(7);
  const size_t equals = line.find('=');
  const std::string_view name = Trimmed(TextBefore(line, equals));
  if (equals == std::string_view::npos || !Spells(TextBefore(name, 6), "TUTTI_"))
    return {.fault = "expected a line such as TUTTI_WATCHDOG=600, in UTF-8"};
  std::string_view text = TextFrom(line, equals + 1);
  std::string_view value = Trimmed(TextBefore(text, std::min(text.find(" #"), text.find("\t#"))));
  if (value.starts_with('"') || value.starts_with('\'')) {
    text = Trimmed(text);
    const size_t end = text.find(text[0], 1);
    if (end == std::string_view::npos) return {.fault = "a quote is not closed"};
    const std::string_view rest = Trimmed(TextFrom(text, end + 1));
    if (!rest.empty() && rest[0] != '#') return {.fault = "text follows the closing quote"};
    value = TextFrom(TextBefore(text, end), 1);
    if (text[0] == '\'') return {name, value};
  }
  if (value.find('$') != std::string_view::npos || value.starts_with('~'))
    return {.fault = "variables and ~ are not expanded; write the value out"};
  return {name, value};
}

// Calls `visit(number, SiteLine)` for each line that is neither empty nor a comment.
template <class Visit>
void ForEachSiteLine(std::string_view text, const Visit& visit) {
  if (TextBefore(text, 3) == "\xef\xbb\xbf") text.remove_prefix(3);
  for (int number = 1; !text.empty(); ++number) {
    const size_t end = text.find_first_of("\r\n");
    const std::string_view line = Trimmed(TextBefore(text, end));
    text = TextFrom(text, end);
    text = TextFrom(text, TextBefore(text, 2) == "\r\n" ? 2 : 1);
    if (!line.empty() && line[0] != '#') visit(number, SplitSiteLine(line));
  }
}

}  // namespace tutti::core
