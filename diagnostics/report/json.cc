#include "diagnostics/report/json.h"

#include <cstdio>
#include <memory>

namespace tutti::core {

std::string FormatDocument(const Json& document) {
  // A name need not be UTF-8.
  return document.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

void CheckFormat(const Json& document, const char* format, int version, const char* kind,
                 const char* maker) {
  if (!document.contains("format") || document.at("format") != format) {
    throw std::runtime_error(absl::StrCat("this is no ", kind, "; make one with `", maker, "`"));
  }
  if (const int found = NumberAt(document, "version", 1); found > version) {
    throw std::runtime_error(absl::StrCat("the ", kind, " has version ", found,
                                          ", and this release of Tutti reads only up to ",
                                          version));
  }
}

// Without the library's prefix, "[json.exception.parse_error.101] ".
std::string Reason(const std::exception& error) {
  const std::string text = error.what();
  return text.starts_with("[json") ? text.substr(text.find("] ") + 2) : text;
}

Json ParseFile(const std::string& path) {
  const auto close = [](std::FILE* open) { std::fclose(open); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "r"));
  const auto unreadable = [] {
    return std::runtime_error(MessageOf(ErrnoError("cannot read it")));
  };
  if (file == nullptr) throw unreadable();
  // Copying a value recurses, and the library copies them while an ordered object grows.
  const auto limit_depth = [](int depth, Json::parse_event_t, Json&) {
    return depth < 16 ? true : throw std::runtime_error("it nests too deeply");
  };
  try {
    return Json::parse(file.get(), limit_depth);
  } catch (const Json::parse_error&) {
    if (std::ferror(file.get()) != 0) throw unreadable();
    throw;
  }
}

}  // namespace tutti::core
