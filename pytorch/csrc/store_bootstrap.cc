#include "store_bootstrap.h"

#include <algorithm>
#include <map>
#include <random>
#include <stdexcept>

#include "polling.h"

namespace tutti_torch {
namespace {

std::string HelloKey(int rank) { return c10::str("tutti/hello/", rank); }
std::string AnswerKey(const std::string& word) { return "tutti/answer/" + word; }

[[noreturn]] void ReportAbsent(int rank) {
  throw std::runtime_error(c10::str("timed out: rank ", rank, " has not joined"));
}

}  // namespace

std::string RandomWord() {
  std::random_device random;
  return std::to_string(std::uniform_int_distribution<uint64_t>()(random));
}

tutti::Bootstrap StoreBootstrap::bootstrap() {
  // Groups that share no rank may have the same name.
  std::string name = c10::str("group", membership_.name, "-at", membership_.GlobalRankOf(0));
  std::ranges::replace(name, '/', '_');
  const auto allgather = [this](auto... arguments) {
    has_failed_ = true;
    Allgather(arguments...);
    has_failed_ = false;
  };
  return {membership_.rank, membership_.size, allgather, name};
}

std::string StoreBootstrap::KeyOf(int rank) const {
  return c10::str("tutti/", word_, "/", round_, "/", rank);
}

void StoreBootstrap::SayHello() {
  store_.set(HelloKey(membership_.rank), word_);
  Await({AnswerKey(word_)}, {0});
  word_ = store_.get_to_str(AnswerKey(word_));
}

// Only a rank's part of the first round, which is never empty, shows that its hello was not old.
void StoreBootstrap::AnswerHellos() {
  std::map<int, std::string> answered;  // The last hello of each rank that has not joined.
  for (int rank = 1; rank < membership_.size; ++rank) answered[rank] = "";
  const auto has_joined = [&](int rank, std::string& last) {
    if (!last.empty() && store_.check({KeyOf(rank)})) return true;
    if (!store_.check({HelloKey(rank)})) return false;
    const std::string hello = store_.get_to_str(HelloKey(rank));
    if (std::exchange(last, hello) != hello) store_.set(AnswerKey(hello), word_);
    return false;
  };
  const auto all_have_joined = [&] {
    for (auto entry = answered.begin(); entry != answered.end();) {
      entry = has_joined(entry->first, entry->second) ? answered.erase(entry) : std::next(entry);
    }
    return answered.empty();
  };
  if (!PollFor(membership_.timeout, all_have_joined)) ReportAbsent(answered.begin()->first);
}

void StoreBootstrap::Allgather(std::span<const std::byte> mine, std::span<std::byte> all,
                               std::span<const size_t> sizes) {
  const bool is_first = ++round_ == 1;
  if (is_first && membership_.rank != 0) SayHello();
  const auto* start = reinterpret_cast<const uint8_t*>(mine.data());
  if (!mine.empty()) store_.set(KeyOf(membership_.rank), std::vector(start, start + mine.size()));
  // After its own part, so that the others blame the rank that it waits for.
  if (is_first && membership_.rank == 0) AnswerHellos();

  std::vector<std::string> keys;
  std::vector<int> writers;
  for (int rank = 0; rank < membership_.size; ++rank) {
    if (sizes[rank] == 0) continue;
    keys.push_back(KeyOf(rank));
    writers.push_back(rank);
  }
  if (keys.empty()) return;
  Await(keys, writers);
  for (const std::vector<uint8_t>& part : store_.multiGet(keys)) {
    if (part.size() > all.size()) throw std::runtime_error("the store holds a foreign value");
    std::ranges::copy(std::as_bytes(std::span(part)), all.begin());
    all = all.subspan(part.size());
  }
}

void StoreBootstrap::Await(const std::vector<std::string>& keys,
                           const std::vector<int>& writers) const {
  try {
    store_.wait(keys, membership_.timeout);
  } catch (const std::exception&) {
    for (size_t i = 0; i < keys.size(); ++i) {
      if (!store_.check({keys[i]})) ReportAbsent(writers[i]);
    }
    throw;
  }
}

}  // namespace tutti_torch
