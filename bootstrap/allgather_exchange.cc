#include "bootstrap/allgather_exchange.h"

#include <cstdint>
#include <map>
#include <mutex>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/error.h"

namespace tutti::core {
namespace {

class AllgatherExchange final : public OutOfBand {
 public:
  AllgatherExchange(int rank, int size, std::span<const int> job_ranks, AllgatherBytes allgather)
      : rank_(rank),
        size_(size),
        job_ranks_(job_ranks.begin(), job_ranks.end()),
        allgather_(std::move(allgather)) {}

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  std::string subfolder() const override { return subfolder_; }
  std::span<const int> job_ranks() const override { return job_ranks_; }

  absl::StatusOr<std::string> Exchange(const std::string& mine, Summarize summarize,
                                       bool /*reads*/) override {
    const absl::StatusOr<std::vector<std::string>> parts = Gather(mine);
    if (!parts.ok()) return parts.status();
    return FromFirst(rank_ == 0 ? summarize(*parts) : "");
  }

  absl::Status AgreeOnSubfolder(const std::string& mine) {
    const absl::StatusOr<std::string> first = FromFirst(mine);
    if (first.ok()) subfolder_ = *first;
    return first.status();
  }

 private:
  struct Label {
    int32_t rank = -1;
    int32_t size = 0;
    uint64_t bytes = 0;
  };

  absl::StatusOr<std::string> FromFirst(const std::string& mine) {
    absl::StatusOr<std::vector<std::string>> parts = Gather(rank_ == 0 ? mine : "");
    if (!parts.ok()) return parts.status();
    return std::move(parts->front());
  }

  absl::StatusOr<std::vector<size_t>> GatherSizes(size_t bytes) {
    const Label mine = {rank_, size_, bytes};
    std::vector<Label> labels(size_);
    std::vector<size_t> sizes(size_, sizeof mine);
    const absl::Status status = allgather_(std::as_bytes(std::span(&mine, 1)),
                                           std::as_writable_bytes(std::span(labels)), sizes);
    if (!status.ok()) return status;
    for (int place = 0; place < size_; ++place) {
      const Label& label = labels[place];
      if (label.rank != place || label.size != size_) {
        return Error(Fault::kMismatch,
                     absl::StrCat("the bootstrap's allgather did not bring the bytes of rank ",
                                  place, " of ", size_, " in that rank's place"));
      }
      sizes[place] = label.bytes;
    }
    return sizes;
  }

  absl::StatusOr<std::vector<std::string>> Gather(const std::string& mine) {
    const absl::StatusOr<std::vector<size_t>> sizes = GatherSizes(mine.size());
    if (!sizes.ok()) return sizes.status();
    std::string all(std::reduce(sizes->begin(), sizes->end()), '\0');
    const absl::Status status =
        allgather_(std::as_bytes(std::span(mine)), std::as_writable_bytes(std::span(all)), *sizes);
    if (!status.ok()) return status;
    std::vector<std::string> parts;
    size_t offset = 0;
    for (const size_t bytes : *sizes) {
      parts.push_back(all.substr(offset, bytes));
      offset += bytes;
    }
    return parts;
  }

  const int rank_;
  const int size_;
  const std::vector<int> job_ranks_;
  const AllgatherBytes allgather_;
  std::string subfolder_;
};

int CountUseOf(const std::string& name) {
  static std::mutex mutex;
  static auto* const uses = new std::map<std::string, int>;
  const std::lock_guard lock(mutex);
  return ++(*uses)[name];
}

}  // namespace

absl::StatusOr<std::unique_ptr<OutOfBand>> ConnectByAllgather(int rank, int size,
                                                              const std::string& name,
                                                              std::span<const int> job_ranks,
                                                              AllgatherBytes allgather) {
  auto exchange = std::make_unique<AllgatherExchange>(rank, size, job_ranks, std::move(allgather));
  const absl::Status status = exchange->AgreeOnSubfolder(absl::StrCat(name, "-", CountUseOf(name)));
  if (!status.ok()) return status;
  return exchange;
}

}  // namespace tutti::core
