// The exchange over a launcher's store of keys and values. A rank other than 0 puts one value and
// gets one, whatever the size of the job.
#pragma once

#include <string>

#include "transport/out_of_band.h"

namespace tutti::core {

class StoreExchange : public OutOfBand {
 public:
  absl::StatusOr<std::string> Exchange(const std::string& mine, Summarize summarize,
                                       bool reads) final;

 private:
  // A rank puts at most one value in each round. It can be got after the next barrier.
  virtual absl::Status Put(int round, const std::string& bytes) = 0;
  virtual absl::Status Barrier() = 0;
  virtual absl::StatusOr<std::string> Get(int round, int rank) = 0;

  absl::StatusOr<std::string> SumUp(const std::string& mine, Summarize summarize);

  int round_ = 0;
};

}  // namespace tutti::core
