#include "request/request.h"

#include <array>

namespace tutti::core {

const char* NameOf(RequestKind kind) {
  constexpr std::array kNames = {
      "point-to-point", "collective", "communicator", "generalized", "no-op", "null", "host"};
  return kNames.at(static_cast<size_t>(kind));
}

const char* NameOf(RequestState state) {
  constexpr std::array kNames = {"invalid", "inactive", "active", "cancelled"};
  return kNames.at(static_cast<size_t>(state));
}

}  // namespace tutti::core
