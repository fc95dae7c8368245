#include "base/error.h"

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "absl/strings/cord.h"

namespace tutti::core {
namespace {

constexpr char kFaultPayload[] = "tutti/fault";

}  // namespace

absl::Status Error(Fault fault, std::string_view message) {
  absl::Status status = absl::UnknownError({message.data(), message.size()});
  const auto code = static_cast<char>(fault);
  status.SetPayload(kFaultPayload, absl::Cord(absl::string_view(&code, 1)));
  return status;
}

absl::Status ErrnoError(std::string_view action) {
  const std::string cause = std::generic_category().message(errno);
  return Error(Fault::kSystem, std::string(action) + ": " + cause);
}

Fault FaultOf(const absl::Status& status) {
  if (status.ok()) return Fault::kNone;
  const auto payload = status.GetPayload(kFaultPayload);
  return payload ? static_cast<Fault>((*payload)[0]) : Fault::kSystem;
}

std::string MessageOf(const absl::Status& status) { return std::string(status.message()); }

void Notify(std::string_view message) {
  const std::string line = "tutti: " + std::string(message) + "\n";
  std::fputs(line.c_str(), stderr);
}

}  // namespace tutti::core
