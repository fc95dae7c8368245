// The slow, blocking exchange through which ranks find each other before any transport exists.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace tutti::core {

class OutOfBand {
 public:
  virtual ~OutOfBand() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  // Every rank's bytes, by rank. They may differ in length and be empty.
  virtual absl::StatusOr<std::vector<std::string>> Allgather(const std::string& mine) = 0;

  // Allgathers a step that may have failed on some ranks. Then all get the lowest such rank's
  // error, so that none goes on alone.
  absl::StatusOr<std::vector<std::string>> AllgatherOrFail(const absl::StatusOr<std::string>& mine);
  absl::Status FailTogether(const absl::Status& mine) {
    return AllgatherOrFail(mine.ok() ? absl::StatusOr<std::string>("") : mine).status();
  }
};

}  // namespace tutti::core
