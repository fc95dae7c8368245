// From the engine's statuses to the API's exception.
#pragma once

#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "tutti/error.h"

namespace tutti::detail {

Error ErrorOf(const absl::Status& status);

// Throws "<call>: <problem>".
[[noreturn, gnu::cold]] void Refuse(std::string_view call, std::string_view problem);

inline void Check(const absl::Status& status) {
  if (!status.ok()) [[unlikely]] {
    throw ErrorOf(status);
  }
}

template <class T>
T Checked(absl::StatusOr<T> result) {
  Check(result.status());
  return *std::move(result);
}

}  // namespace tutti::detail
