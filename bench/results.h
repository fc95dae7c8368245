// What a sweep found, and where.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/case.h"
#include "topo/place.h"

namespace tutti::core {

// Of one call on the slowest rank, over the rounds.
struct Timing {
  double median_us = 0;
  double spread_us = 0;           // From the first quartile to the third.
  std::optional<double> overlap;  // The share of the call that hides behind computation.
  bool correct = true;
};

inline constexpr char kDefaultVariant[] = "default";

struct Row {
  Case what;
  std::string variant = kDefaultVariant;  // What the sweep forced, such as "stages flat".
  Choice choice;                          // What the engine then used.
  Timing tutti;
  std::optional<Timing> mpi;
  LevelRule level;  // What the sweep forced for levels.

  bool is_default() const { return variant == kDefaultVariant; }
  // The larger of the two libraries' spreads, as a share of its median.
  double spread() const {
    return std::max(tutti.spread_us / tutti.median_us, mpi ? mpi->spread_us / mpi->median_us : 0);
  }
  bool is_noisy() const { return spread() > 0.5; }
  // The larger buffer over the time.
  double gigabytes_per_second() const {
    return static_cast<double>(std::max(what.input_bytes(), what.output_bytes())) /
           tutti.median_us / 1e3;
  }
};

struct Machine {
  std::string processor;  // Rank 0's, like the system and the settings.
  std::string system;
  std::vector<std::string> software;
  std::string mpi;                    // Empty if none was measured.
  std::vector<std::string> settings;  // NAME=VALUE, for those that are not at their default.
  std::vector<std::string> host_names;
  std::vector<Place> places;  // By rank.
};

struct Results {
  std::string date;  // In UTC, as ISO 8601 writes it.
  Machine machine;
  int rounds = 0;
  std::vector<Row> rows;  // The default comes first among the variants of a case.
};

}  // namespace tutti::core
