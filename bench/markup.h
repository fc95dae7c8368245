#pragma once

#include <string>

#include "absl/strings/str_replace.h"

namespace tutti::core {

// As the content of an HTML or SVG element, or of a quoted attribute.
inline std::string Escaped(const std::string& text) {
  return absl::StrReplaceAll(
      text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

}  // namespace tutti::core
