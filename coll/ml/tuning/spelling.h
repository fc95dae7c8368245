// Names and sizes as people type them, in a tuning file or on the command line.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "coll/ml/tuning/selection.h"

namespace tutti::core {

// Trimmed, in lower case, and with underscores for hyphens.
std::string Normalized(const std::string& word);

// "\"word\" is not one of a, b, c"
absl::Status NotOneOf(const std::string& word, const std::vector<std::string>& allowed);

// An enumeration with a NameOf can be listed and parsed once it states its last value here.
template <class Enum>
inline constexpr Enum kLast = Enum::kLastValueNotStated;
template <>
inline constexpr Collective kLast<Collective> = static_cast<Collective>(kCollectiveCount - 1);
template <>
inline constexpr CallForm kLast<CallForm> = CallForm::kPersistent;
template <>
inline constexpr Hierarchy kLast<Hierarchy> = Hierarchy::kAll;
template <>
inline constexpr Route kLast<Route> = Route::kSingleCopy;

template <>
inline constexpr LevelAlgorithm kLast<LevelAlgorithm> = LevelAlgorithm::kSlices;

template <class Enum>
std::vector<Enum> ValuesOf() {
  std::vector<Enum> values;
  for (int i = 0; i <= static_cast<int>(kLast<Enum>); ++i) values.push_back(static_cast<Enum>(i));
  return values;
}

template <class Enum>
absl::StatusOr<Enum> ParseName(const std::string& word) {
  std::vector<std::string> names;
  for (const Enum value : ValuesOf<Enum>()) {
    if (names.emplace_back(NameOf(value)) == Normalized(word)) return value;
  }
  return NotOneOf(word, names);
}

absl::StatusOr<const Algorithm*> ParseAlgorithm(Collective collective, const std::string& word);

// The scopes that a level can have.
inline constexpr std::array kLevelScopes = {Scope::kCache, Scope::kNuma, Scope::kPackage,
                                            Scope::kHost, Scope::kNetwork};
absl::StatusOr<Scope> ParseLevel(const std::string& word);
absl::StatusOr<int> ParseRadix(const std::string& text);

absl::StatusOr<int> ParseCount(const std::string& text);  // From 1 up.

// "4096", "64k", "64 KiB", "2MB". Units are powers of 1024, however they are spelled.
absl::StatusOr<size_t> ParseSize(const std::string& text);
absl::StatusOr<size_t> ParseFragmentSize(const std::string& text);
std::string FormatSize(size_t bytes);  // Exact: "100 B", "64 KiB".

absl::StatusOr<double> ParseMicros(const std::string& text);  // "1.5us", "100 ns"
std::string FormatMicros(double micros);
absl::StatusOr<double> ParseBytesPerMicro(const std::string& text);  // "20 GiB/s"
std::string FormatBytesPerMicro(double rate);

}  // namespace tutti::core
