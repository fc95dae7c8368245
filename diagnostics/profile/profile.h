// What a run spent on collectives, or how Tutti and the native MPI compared in it. A rank's figures
// and a job's have the same form: they are sums over ranks.
#pragma once

#include <bit>
#include <cmath>
#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "coll/ml/call/call.h"
#include "coll/ml/tuning/selection.h"

namespace tutti::core {

// Calls that are alike enough to be counted together, and for one tuning rule to fit.
struct CallKind {
  static CallKind Of(Collective collective, CallForm form, size_t bytes, const Shape& shape) {
    return {collective,  form,        bytes == 0 ? 0 : std::bit_ceil(bytes),
            shape.ranks, shape.hosts, shape.crowded};
  }
  auto operator<=>(const CallKind&) const = default;

  Collective collective = Collective::kBarrier;
  CallForm form = CallForm::kBlocking;
  size_t max_bytes = 0;  // They have more than half of it. 0 where rules see no size.
  int ranks = 1;
  int hosts = 1;
  bool crowded = false;
};

// The ranks that others waited for most. It keeps only a few, so small shares may be missing.
class LateRanks {
 public:
  struct Entry {
    int rank;  // Of the world.
    double seconds;
  };

  void Add(int rank, double seconds);
  std::vector<Entry> Ranked() const;  // The latest first.

  std::vector<Entry> entries;
};

struct ProfileKey {
  auto operator<=>(const ProfileKey&) const = default;

  CallKind kind;
  std::string communicator;
  std::string algorithm;
};

struct CallTally {
  void Add(const CallTally& other);

  int members = 0;  // The ranks that made such calls.
  uint64_t calls = 0;
  double bytes = 0;
  double seconds =
      0;  // That the program spent in the calls, or in their start, test and wait calls.
  double waiting_seconds = 0;  // The part of that before the last rank had started.
  double hidden_seconds = 0;   // For which they were pending while the program was elsewhere.
  LateRanks late;
};

// One library's side of a comparison.
struct ComparedSide {
  uint64_t calls = 0;
  // Of a call, and its standard error. Both are sums over the ranks that have enough samples.
  double mean_seconds = 0;
  double error_seconds = 0;
};

struct ComparisonTally {
  void Add(const ComparisonTally& other);

  int members = 0;
  int measured = 0;  // The members that have enough samples of both sides.
  double bytes = 0;
  ComparedSide tutti;
  ComparedSide native;
};

// The elapsed time of two equally long stretches of the program, one on each library.
struct StretchPair {
  uint64_t calls = 0;  // In either, on communicators of all ranks. This is no sum over ranks.
  double tutti_seconds = 0;
  double native_seconds = 0;
};

struct Stretches {
  void Add(const Stretches& other);

  uint64_t calls = 0;  // In the whole run, counted likewise.
  std::vector<StretchPair> pairs;
  // The time in the collectives of those pairs that ran on their stretch's library, and on the
  // other.
  double in_turn_seconds = 0;
  double out_of_turn_seconds = 0;
};

struct Profile {
  // Beyond this many rows, further communicators are counted together.
  static constexpr size_t kMaxRows = 1000;

  CallTally& RowFor(ProfileKey key);
  void Add(const Profile& other);
  void WriteTo(ByteWriter& writer) const;
  static Profile ReadFrom(ByteReader& reader);

  std::string program;
  int ranks = 1;
  int hosts = 1;
  std::string network;     // Between the hosts; empty if there is none.
  double run_seconds = 0;  // From start-up to the end.
  bool compares = false;
  std::map<ProfileKey, CallTally> rows;
  std::map<CallKind, ComparisonTally> comparison;
  // Files of version 1 lack the rest.
  Stretches stretches;
  std::string date;
  std::string tutti_version;
  std::string native_mpi;  // As it names itself. Empty for a program without one.
  bool finished = true;    // Otherwise it was taken while the program ran.
};

// The time that Tutti saves, which may be negative, and half the width of its 95% interval.
struct Gain {
  void Add(const Gain& other) { *this = {seconds + other.seconds, std::hypot(noise, other.noise)}; }

  double seconds = 0;
  double noise = 0;
};

// Inside all such calls of all ranks, had Tutti served them. Nothing if there were too few.
std::optional<Gain> GainOf(const ComparisonTally& tally);
// In the elapsed time of all ranks, had Tutti served the whole run. Nothing if it was too short.
std::optional<Gain> GainOf(const Stretches& stretches);

}  // namespace tutti::core
