#include "coll/ml/tuning/spelling.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/error.h"

namespace tutti::core {
namespace {

constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB"};

std::string Quoted(const std::string& word) {
  constexpr size_t kMaxShown = 60;
  return absl::StrCat("\"", absl::Utf8SafeCHexEscape(word.substr(0, kMaxShown)), "\"");
}

std::optional<size_t> BytesInUnit(const std::string& word) {
  if (word.empty()) return 1;
  for (size_t i = 0; i < kUnits.size(); ++i) {
    const std::string unit = Normalized(kUnits[i]);
    const std::string letter = unit.substr(0, 1);
    if (word == unit || word == letter || (i > 0 && word == letter + "b")) {
      return size_t{1} << (10 * i);
    }
  }
  return std::nullopt;
}

std::vector<std::string> AlgorithmNames(Collective collective) {
  std::vector<std::string> names;
  for (const Algorithm& algorithm : Algorithms()) {
    if (algorithm.collective == collective) names.emplace_back(algorithm.name);
  }
  return names;
}

}  // namespace

std::string Normalized(const std::string& word) {
  std::string plain = absl::AsciiStrToLower(absl::StripAsciiWhitespace(word));
  std::ranges::replace(plain, '-', '_');
  return plain;
}

absl::Status NotOneOf(const std::string& word, const std::vector<std::string>& allowed) {
  return Error(Fault::kArgument,
               absl::StrCat(Quoted(word), " is not one of ", absl::StrJoin(allowed, ", ")));
}

absl::StatusOr<const Algorithm*> ParseAlgorithm(Collective collective, const std::string& word) {
  if (const Algorithm* found = FindAlgorithm(collective, Normalized(word))) return found;
  return NotOneOf(word, AlgorithmNames(collective));
}

absl::StatusOr<Scope> ParseLevel(const std::string& word) {
  std::vector<std::string> names;
  for (const Scope scope : kLevelScopes) {
    if (names.emplace_back(NameOf(scope)) == Normalized(word)) return scope;
  }
  return NotOneOf(word, names);
}

absl::StatusOr<int> ParseRadix(const std::string& text) {
  absl::StatusOr<int> radix = ParseCount(text);
  if (radix.ok() && *radix < 2) return Error(Fault::kSetting, "a radix is at least 2");
  return radix;
}

absl::StatusOr<int> ParseCount(const std::string& text) {
  int count = 0;
  if (absl::SimpleAtoi(text, &count) && count >= 1) return count;
  return Error(Fault::kArgument, "\"" + text + "\" is not a whole number from 1 to 2147483647");
}

absl::StatusOr<size_t> ParseSize(const std::string& text) {
  const std::string plain = Normalized(text);
  size_t number = 0;
  const auto [rest, error] = std::from_chars(plain.data(), plain.data() + plain.size(), number);
  const std::optional<size_t> unit = BytesInUnit(Normalized(rest));
  if (error == std::errc() && unit && !__builtin_mul_overflow(number, *unit, &number)) {
    return number;
  }
  return Error(Fault::kArgument, Quoted(text) +
                                     " is not a size; give a whole number below 2^64, as in "
                                     "4096, 64k or 2 MiB");
}

absl::StatusOr<size_t> ParseFragmentSize(const std::string& text) {
  absl::StatusOr<size_t> bytes = ParseSize(text);
  if (!bytes.ok() || *bytes >= kMinFragmentBytes) return bytes;
  return Error(Fault::kArgument, absl::StrCat(Quoted(text), " is below the least fragment of ",
                                              FormatSize(kMinFragmentBytes)));
}

std::string FormatSize(size_t bytes) {
  size_t unit = 0;
  for (; bytes != 0 && bytes % 1024 == 0 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return absl::StrCat(bytes, " ", kUnits[unit]);
}

absl::StatusOr<double> ParseMicros(const std::string& text) {
  const std::string time = Normalized(text);
  for (const auto& [unit, micros] :
       {std::pair{"ns", 1e-3}, {"us", 1.0}, {"µs", 1.0}, {"ms", 1e3}}) {
    double number = 0;
    if (time.ends_with(unit) &&
        absl::SimpleAtod(time.substr(0, time.size() - std::strlen(unit)), &number) &&
        number * micros >= 1e-3 && number * micros <= 1e6)
      return number * micros;
  }
  return Error(Fault::kSetting,
               Quoted(text) + " is not a time from 1ns to 1000ms with its unit, as in 1.5us");
}

std::string FormatMicros(double micros) { return absl::StrCat(micros, "us"); }

// Only binary units, since "Gb/s" and "GB/s" differ in their case alone.
absl::StatusOr<double> ParseBytesPerMicro(const std::string& text) {
  const std::string rate = Normalized(text);
  const size_t bytes = ParseSize(rate.substr(0, rate.size() - 2)).value_or(0);
  if (rate.ends_with("ib/s") && bytes != 0 && bytes <= size_t{1} << 44)
    return static_cast<double>(bytes) / 1e6;
  return Error(Fault::kSetting,
               Quoted(text) + " is not a whole number of KiB/s, MiB/s or GiB/s, up to 16 TiB/s");
}

std::string FormatBytesPerMicro(double rate) {
  return FormatSize(std::llround(rate * 1e6 / 1024) * 1024) + "/s";
}

}  // namespace tutti::core
