#include "request/request.h"

#include <array>

#include "absl/strings/str_cat.h"
#include "base/error.h"

namespace tutti::core {

absl::Status TooManyRequests(const char* call_name) {
  return Error(Fault::kLimit, absl::StrCat(call_name, ": ", kMaxRequests,
                                           " requests are outstanding, which is the limit; "
                                           "complete or free some"));
}

void Request::KeepError(const absl::Status& error) { status_.Update(error); }

void Request::ForgetError() { status_ = absl::OkStatus(); }

const char* NameOf(RequestKind kind) {
  constexpr std::array kNames = {"point-to-point", "collective", "communicator",
                                 "generalized",    "no-op",      "null"};
  return kNames.at(static_cast<size_t>(kind));
}

const char* NameOf(RequestState state) {
  constexpr std::array kNames = {"invalid", "inactive", "active", "cancelled"};
  return kNames.at(static_cast<size_t>(state));
}

}  // namespace tutti::core
