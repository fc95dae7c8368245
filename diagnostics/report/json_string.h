#pragma once

#include <string>

namespace tutti::core {

// In quotes. Bytes that are not UTF-8, as a name may have, become U+FFFD.
std::string JsonString(const std::string& text);

}  // namespace tutti::core
