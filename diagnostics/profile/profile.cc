#include "diagnostics/profile/profile.h"

#include <algorithm>
#include <functional>

namespace tutti::core {

void LateRanks::Add(int rank, double seconds) {
  constexpr size_t kMaxEntries = 32;
  if (const auto known = std::ranges::find(entries, rank, &Entry::rank); known != entries.end()) {
    known->seconds += seconds;
  } else if (entries.size() < kMaxEntries) {
    entries.push_back({rank, seconds});
  } else {
    *std::ranges::min_element(entries, {}, &Entry::seconds) = {rank, seconds};
  }
}

std::vector<LateRanks::Entry> LateRanks::Ranked() const {
  std::vector<Entry> ranked = entries;
  std::ranges::stable_sort(ranked, std::greater(), &Entry::seconds);
  return ranked;
}

void CallTally::Add(const CallTally& other) {
  members += other.members;
  calls += other.calls;
  bytes += other.bytes;
  seconds += other.seconds;
  waiting_seconds += other.waiting_seconds;
  hidden_seconds += other.hidden_seconds;
  for (const auto [rank, its_seconds] : other.late.entries) late.Add(rank, its_seconds);
}

void ComparisonTally::Add(const ComparisonTally& other) {
  members += other.members;
  measured += other.measured;
  bytes += other.bytes;
  for (const auto side : {&ComparisonTally::tutti, &ComparisonTally::native}) {
    (this->*side).calls += (other.*side).calls;
    (this->*side).mean_seconds += (other.*side).mean_seconds;
    (this->*side).error_seconds += (other.*side).error_seconds;
  }
}

CallTally& Profile::RowFor(ProfileKey key) {
  if (rows.size() >= kMaxRows && !rows.contains(key)) {
    key = {{key.kind.collective, key.kind.form, key.kind.max_bytes, ranks, hosts},
           "others",
           "various"};
  }
  return rows[key];
}

void Profile::Add(const Profile& other) {
  run_seconds += other.run_seconds;
  for (const auto& [key, tally] : other.rows) RowFor(key).Add(tally);
  for (const auto& [kind, tally] : other.comparison) comparison[kind].Add(tally);
}

void Profile::WriteTo(ByteWriter& writer) const {
  writer.Put(run_seconds, rows.size(), comparison.size());
  for (const auto& [key, t] : rows)
    writer.Put(key.kind, key.communicator, key.algorithm, t.members, t.calls, t.bytes, t.seconds,
               t.waiting_seconds, t.hidden_seconds, t.late.entries);
  for (const auto& [kind, tally] : comparison) writer.Put(kind, tally);
}

Profile Profile::ReadFrom(ByteReader& reader) {
  Profile profile;
  size_t rows = 0;
  size_t compared = 0;
  reader.Get(profile.run_seconds, rows, compared);
  for (ProfileKey key; rows-- > 0 && reader.Get(key.kind, key.communicator, key.algorithm);) {
    CallTally& t = profile.rows[key];
    reader.Get(t.members, t.calls, t.bytes, t.seconds, t.waiting_seconds, t.hidden_seconds,
               t.late.entries);
  }
  for (CallKind kind; compared-- > 0 && reader.Get(kind);) reader.Get(profile.comparison[kind]);
  return profile;
}

std::optional<Gain> GainOf(const ComparisonTally& tally) {
  if (tally.measured == 0) return std::nullopt;
  const double scale = static_cast<double>(tally.tutti.calls + tally.native.calls) / tally.measured;
  return Gain{scale * (tally.native.mean_seconds - tally.tutti.mean_seconds),
              scale * 2 * std::hypot(tally.native.error_seconds, tally.tutti.error_seconds)};
}

}  // namespace tutti::core
