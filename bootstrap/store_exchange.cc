#include "bootstrap/store_exchange.h"

#include <vector>

namespace tutti::core {

absl::StatusOr<std::string> StoreExchange::Exchange(const std::string& mine, Summarize summarize,
                                                    bool reads) {
  ++round_;
  if (rank() == 0) return SumUp(mine, summarize);
  absl::Status status = Put(round_, mine);
  if (status.ok()) status = Barrier();
  if (status.ok()) status = Barrier();
  if (!status.ok()) return status;
  return reads ? Get(round_, 0) : std::string();
}

absl::StatusOr<std::string> StoreExchange::SumUp(const std::string& mine, Summarize summarize) {
  if (absl::Status status = Barrier(); !status.ok()) return status;
  std::vector<std::string> parts = {mine};
  for (int other = 1; other < size(); ++other) {
    absl::StatusOr<std::string> part = Get(round_, other);
    if (!part.ok()) return part;
    parts.push_back(*std::move(part));
  }
  std::string summary = summarize(parts);
  absl::Status status = Put(round_, summary);
  if (status.ok()) status = Barrier();
  if (!status.ok()) return status;
  return summary;
}

}  // namespace tutti::core
