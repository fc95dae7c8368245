// Part of <tutti/tutti.h>: the one exception that Tutti throws.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#define TUTTI_API [[gnu::visibility("default")]]

namespace tutti {

class TUTTI_API Error : public std::runtime_error {
 public:
  enum class Kind : uint8_t {
    kArgument,    // The call was refused, and has changed nothing.
    kTruncated,   // A message did not fit its receive.
    kMismatch,    // Ranks disagree about a collective call.
    kSetting,     // An environment variable or an input file.
    kLimit,       // A stated limit was passed.
    kPeerFailed,  // A rank died, aborted or timed out, or the link to it failed.
    kSystem,      // The kernel, the launcher or a library refused, or a Promise failed.
  };

  Error(Kind kind, const std::string& message);
  ~Error() override;

  Kind kind() const noexcept { return kind_; }

 private:
  Kind kind_;
};

}  // namespace tutti
