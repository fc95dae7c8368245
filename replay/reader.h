// Checks a log and goes through its events.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "replay/event_cache.h"
#include "replay/format.h"

namespace tutti::core::replay {

// A position in a log. A copy goes on from the same place by itself.
class Reader {
 public:
  // Both check the whole log, so that nothing can fail later. `bytes` must outlive the reader.
  static absl::StatusOr<Reader> Parse(std::span<const std::byte> bytes);
  // Tells the user if it drops a torn tail.
  static absl::StatusOr<Reader> Open(const std::string& folder, int rank);

  const Header& header() const { return header_; }
  bool torn() const { return torn_; }

  std::optional<Event> Next();

 private:
  Reader() = default;

  std::shared_ptr<void> mapping_;
  Header header_;
  bool torn_ = false;
  EventCache cache_;
  std::span<const std::byte> blocks_;  // The sound ones that are still to come.
  std::span<const std::byte> events_;  // What is left of the current one.
};

}  // namespace tutti::core::replay
