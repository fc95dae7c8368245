#include "api/errors.h"

#include <string>

#include "base/error.h"

namespace tutti {

Error::Error(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

Error::~Error() = default;

namespace detail {
namespace {

Error::Kind KindOf(core::Fault fault) {
  switch (fault) {
    case core::Fault::kTruncated:
      return Error::Kind::kTruncated;
    case core::Fault::kMismatch:
      return Error::Kind::kMismatch;
    case core::Fault::kSetting:
    case core::Fault::kSite:
      return Error::Kind::kSetting;
    case core::Fault::kLimit:
      return Error::Kind::kLimit;
    case core::Fault::kPeerFailed:
      return Error::Kind::kPeerFailed;
    case core::Fault::kSystem:
    case core::Fault::kMemory:
      return Error::Kind::kSystem;
    default:
      return Error::Kind::kArgument;
  }
}

}  // namespace

Error ErrorOf(const absl::Status& status) {
  return {KindOf(core::FaultOf(status)), core::MessageOf(status)};
}

void Refuse(std::string_view call, std::string_view problem) {
  throw Error(Error::Kind::kArgument, std::string(call).append(": ").append(problem));
}

}  // namespace detail
}  // namespace tutti
