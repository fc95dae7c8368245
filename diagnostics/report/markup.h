#pragma once

#include <string>

#include "absl/strings/str_replace.h"

namespace tutti::core {

// The start of a page that loads nothing and runs no script, with its own rules of `style`.
std::string PageHead(const std::string& title, const char* style);

// As the content of an HTML or SVG element, or of a quoted attribute.
inline std::string Escaped(const std::string& text) {
  return absl::StrReplaceAll(
      text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

}  // namespace tutti::core
