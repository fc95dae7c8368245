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

void Stretches::Add(const Stretches& other) {
  pairs.resize(std::min(pairs.size(), other.pairs.size()));
  for (size_t i = 0; i < pairs.size(); ++i) {
    pairs[i].tutti_seconds += other.pairs[i].tutti_seconds;
    pairs[i].native_seconds += other.pairs[i].native_seconds;
  }
  in_turn_seconds += other.in_turn_seconds;
  out_of_turn_seconds += other.out_of_turn_seconds;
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
  stretches.Add(other.stretches);
  for (const auto& [key, tally] : other.rows) RowFor(key).Add(tally);
  for (const auto& [kind, tally] : other.comparison) comparison[kind].Add(tally);
}

void Profile::WriteTo(ByteWriter& writer) const {
  writer.Put(finished, run_seconds, rows.size(), comparison.size());
  writer.Put(stretches.pairs, stretches.in_turn_seconds, stretches.out_of_turn_seconds);
  for (const auto& [key, t] : rows)
    writer.Put(key.kind, key.communicator, key.algorithm, t.members, t.calls, t.bytes, t.seconds,
               t.waiting_seconds, t.hidden_seconds, t.late.entries);
  for (const auto& [kind, tally] : comparison) writer.Put(kind, tally);
}

Profile Profile::ReadFrom(ByteReader& reader) {
  Profile profile;
  size_t rows = 0;
  size_t compared = 0;
  reader.Get(profile.finished, profile.run_seconds, rows, compared);
  Stretches& stretches = profile.stretches;
  reader.Get(stretches.pairs, stretches.in_turn_seconds, stretches.out_of_turn_seconds);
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

// Whatever else makes two stretches differ is as likely to favour either library, and shows as
// noise.
std::optional<Gain> GainOf(const Stretches& stretches) {
  constexpr size_t kMinPairs = 5;
  constexpr double kLeastNoise = 0.01;  // Runs differ by so much, which one run cannot show.
  if (stretches.pairs.size() < kMinPairs) return std::nullopt;
  double saved = 0;
  double calls = 0;
  double timed = 0;
  for (const StretchPair& pair : stretches.pairs) {
    timed += (pair.native_seconds + pair.tutti_seconds) / 2;
    saved += pair.native_seconds - pair.tutti_seconds;
    calls += static_cast<double>(pair.calls);
  }
  double squares = 0;
  for (const StretchPair& pair : stretches.pairs) {
    const double expected = saved * static_cast<double>(pair.calls) / calls;
    squares += std::pow(pair.native_seconds - pair.tutti_seconds - expected, 2);
  }
  const auto degrees = static_cast<double>(stretches.pairs.size() - 1);
  const double students_t = 2 + 3 / degrees;  // Within 3% of its 97.5th percentile.
  const double scale = static_cast<double>(stretches.calls) / calls;
  const double noise = students_t * std::sqrt(squares * (degrees + 1) / degrees);
  return Gain{scale * saved, scale * std::max(noise, kLeastNoise * timed)};
}

}  // namespace tutti::core
