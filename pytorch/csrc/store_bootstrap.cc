#include "store_bootstrap.h"

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <string>
#include <vector>

namespace tutti_torch {
namespace {

class StoreAllgather {
 public:
  // A store outlives its groups, and a later group may get an earlier one's name.
  explicit StoreAllgather(const c10d::DistributedBackendOptions& options)
      : store_(options.store),
        rank_(options.group_rank),
        timeout_(std::chrono::ceil<std::chrono::milliseconds>(options.timeout)),
        generation_(store_->add(c10::str("tutti/sessions/", rank_), 1)) {}

  void operator()(std::span<const std::byte> mine, std::span<std::byte> all,
                  std::span<const size_t> sizes) {
    ++round_;
    const auto* start = reinterpret_cast<const uint8_t*>(mine.data());
    if (!mine.empty()) store_->set(KeyOf(rank_), std::vector(start, start + mine.size()));
    std::vector<std::string> keys;
    for (size_t rank = 0; rank < sizes.size(); ++rank) {
      if (sizes[rank] != 0) keys.push_back(KeyOf(rank));
    }
    if (keys.empty()) return;
    Await(keys, sizes);
    for (const std::vector<uint8_t>& part : store_->multiGet(keys)) {
      if (part.size() > all.size()) throw std::runtime_error("the store holds a foreign value");
      std::ranges::copy(std::as_bytes(std::span(part)), all.begin());
      all = all.subspan(part.size());
    }
  }

 private:
  std::string KeyOf(size_t rank) const {
    return c10::str("tutti/", generation_, "/", round_, "/", rank);
  }

  void Await(const std::vector<std::string>& keys, std::span<const size_t> sizes) const {
    try {
      store_->wait(keys, timeout_);
    } catch (const std::exception&) {
      for (size_t rank = 0; rank < sizes.size(); ++rank) {
        if (sizes[rank] == 0 || store_->check({KeyOf(rank)})) continue;
        throw std::runtime_error(c10::str("timed out: rank ", rank, " has not joined"));
      }
      throw;
    }
  }

  c10::intrusive_ptr<c10d::Store> store_;
  int rank_;
  std::chrono::milliseconds timeout_;
  int64_t generation_;
  int round_ = 0;
};

}  // namespace

tutti::Bootstrap StoreBootstrap(const c10d::DistributedBackendOptions& options) {
  // Groups that share no rank may have the same name.
  const std::vector<int64_t>& members = options.global_ranks_in_group;
  std::string name = c10::str("group", options.group_id, "-at", members.empty() ? 0 : members[0]);
  std::ranges::replace(name, '/', '_');
  return {options.group_rank, options.group_size, StoreAllgather(options), name};
}

}  // namespace tutti_torch
