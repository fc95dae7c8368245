// What the JSON files of sweeps and of profiles have in common.
#pragma once

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/error.h"
#include "coll/ml/tuning/spelling.h"

namespace tutti::core {

using Json = nlohmann::ordered_json;

std::string FormatDocument(const Json& document);

// The readers throw, as the library does.

template <class Value>
Value Take(const char* key, const absl::StatusOr<Value>& value) {
  if (!value.ok()) throw std::runtime_error(absl::StrCat(key, ": ", MessageOf(value.status())));
  return *value;
}

template <class Enum>
Enum NameAt(const Json& object, const char* key) {
  return Take(key, ParseName<Enum>(object.at(key)));
}

template <class Number>
Number NumberAt(const Json& object, const char* key, Number min) {
  constexpr double kMax = std::min<double>(std::numeric_limits<Number>::max(), 0x1p63);
  const Json& value = object.at(key);
  const bool fits_type = std::is_integral_v<Number> ? value.is_number_integer() : value.is_number();
  if (fits_type && value.get<double>() >= min && value.get<double>() <= kMax) return value;
  throw std::runtime_error(absl::StrCat(key, " must be a ",
                                        std::is_integral_v<Number> ? "whole " : "", "number from ",
                                        min, " to ", kMax));
}

// Earlier versions pass. `kind` is what people call such a file, and `maker` the command that
// writes one.
void CheckFormat(const Json& document, const char* format, int version, const char* kind,
                 const char* maker);

std::string Reason(const std::exception& error);

template <class Row>
std::vector<Row> RowsAt(const Json& object, const char* key, Row (*read)(const Json&)) {
  std::vector<Row> rows;
  for (const Json& row : object.at(key)) {
    try {
      rows.push_back(read(row));
    } catch (const std::exception& error) {
      throw std::runtime_error(absl::StrCat("row ", rows.size() + 1, ": ", Reason(error)));
    }
  }
  return rows;
}

Json ParseFile(const std::string& path);

// Turns what the readers throw into an error that names the file.
template <class Read>
auto ReadDocument(const std::string& path, Read read) -> absl::StatusOr<decltype(read(Json()))> {
  try {
    return read(ParseFile(path));
  } catch (const std::exception& error) {
    return Error(Fault::kArgument, path + ": " + Reason(error));
  }
}

}  // namespace tutti::core
