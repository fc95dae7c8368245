#include "bench/json.h"

#include <cstdio>
#include <memory>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "base/error.h"

namespace tutti::core {
namespace {

using Json = nlohmann::ordered_json;

constexpr char kFormat[] = "tutti-sweep";
constexpr int kVersion = 1;

Json ToJson(const Timing& timing) {
  return {{"median_us", timing.median_us},
          {"spread_us", timing.spread_us},
          {"overlap", timing.overlap ? Json(*timing.overlap) : Json()},
          {"correct", timing.correct}};
}

// It holds only what was forced.
Json ToJson(const LevelRule& level) {
  Json object = Json::object();
  if (level.scope) object["scope"] = NameOf(*level.scope);
  if (level.algorithm) object["algorithm"] = NameOf(*level.algorithm);
  if (level.radix) object["radix"] = *level.radix;
  return object;
}

Json ToJson(const Row& row) {
  const Case& what = row.what;
  Json object = {{"collective", NameOf(what.collective)},
                 {"form", NameOf(what.form)},
                 {"data", NameOf(what.data)},
                 {"memory", NameOf(what.memory)},
                 {"placement", NameOf(what.placement)},
                 {"ranks", what.shape.ranks},
                 {"hosts", what.shape.hosts},
                 {"crowded", what.shape.crowded},
                 {"bytes", what.bytes},
                 {"variant", row.variant},
                 {"algorithm", row.choice.algorithm->name},
                 {"hierarchy", NameOf(row.choice.hierarchy)},
                 {"route", NameOf(row.choice.route)},
                 {"fragment_bytes", row.choice.fragment_bytes},
                 {"tutti", ToJson(row.tutti)},
                 {"mpi", row.mpi ? ToJson(*row.mpi) : Json()}};
  if (row.level.chooses()) object["level"] = ToJson(row.level);
  return object;
}

Json ToJson(const Machine& machine) {
  Json places = Json::array();
  for (const Place& place : machine.places) {
    places.push_back({{"host", place.host},
                      {"package", place.package},
                      {"numa", place.numa},
                      {"cache", place.cache}});
  }
  return {{"processor", machine.processor},
          {"system", machine.system},
          {"software", machine.software},
          {"mpi", machine.mpi},
          {"settings", machine.settings},
          {"host_names", machine.host_names},
          {"places", places}};
}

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

Timing TimingFrom(const Json& object) {
  Timing timing = {.median_us = NumberAt(object, "median_us", 1e-9),
                   .spread_us = NumberAt(object, "spread_us", 0.0),
                   .correct = object.at("correct")};
  if (!object.at("overlap").is_null()) timing.overlap = NumberAt(object, "overlap", 0.0);
  return timing;
}

LevelRule LevelFrom(const Json& object, Collective collective) {
  LevelRule level;
  if (object.contains("scope")) level.scope = Take("scope", ParseLevel(object.at("scope")));
  if (object.contains("algorithm")) {
    level.algorithm = Take("algorithm", ParseLevelAlgorithm(collective, object.at("algorithm")));
  }
  if (object.contains("radix")) level.radix = NumberAt(object, "radix", 2);
  return level;
}

Row RowFrom(const Json& object) {
  const auto collective = NameAt<Collective>(object, "collective");
  Row row = {.what = {collective, NameAt<Form>(object, "form"), NameAt<Data>(object, "data"),
                      NameAt<Memory>(object, "memory"), NameAt<Placement>(object, "placement"),
                      Shape{NumberAt(object, "ranks", 1), NumberAt(object, "hosts", 1),
                            object.at("crowded")},
                      NumberAt<size_t>(object, "bytes", 0)},
             .variant = object.at("variant"),
             .choice = {Take("algorithm", ParseAlgorithm(collective, object.at("algorithm"))),
                        NameAt<Hierarchy>(object, "hierarchy"), NameAt<Route>(object, "route"),
                        NumberAt(object, "fragment_bytes", kMinFragmentBytes)},
             .tutti = TimingFrom(object.at("tutti"))};
  if (!object.at("mpi").is_null()) row.mpi = TimingFrom(object.at("mpi"));
  row.level = LevelFrom(object.value("level", Json::object()), collective);
  return row;
}

Machine MachineFrom(const Json& object) {
  Machine machine = {object.at("processor"), object.at("system"),   object.at("software"),
                     object.at("mpi"),       object.at("settings"), object.at("host_names")};
  for (const Json& place : object.at("places")) {
    machine.places.push_back(
        {NumberAt(place, "host", 0), NumberAt(place, "package", Place::kSpread),
         NumberAt(place, "numa", Place::kSpread), NumberAt(place, "cache", Place::kSpread)});
  }
  return machine;
}

// Without the library's prefix, "[json.exception.parse_error.101] ".
std::string Reason(const std::exception& error) {
  const std::string text = error.what();
  return text.starts_with("[json") ? text.substr(text.find("] ") + 2) : text;
}

Results ResultsFrom(const Json& document) {
  if (!document.contains("format") || document.at("format") != kFormat) {
    throw std::runtime_error("this is no sweep; make one with `tutti bench --json FILE`");
  }
  if (const int version = NumberAt(document, "version", 1); version != kVersion) {
    throw std::runtime_error(absl::StrCat("the sweep has version ", version,
                                          ", and this release of Tutti reads only ", kVersion));
  }
  Results results = {document.at("date"), MachineFrom(document.at("machine")),
                     NumberAt(document, "rounds", 1)};
  for (const Json& row : document.at("rows")) {
    try {
      results.rows.push_back(RowFrom(row));
    } catch (const std::exception& error) {
      throw std::runtime_error(absl::StrCat("row ", results.rows.size() + 1, ": ", Reason(error)));
    }
  }
  return results;
}

}  // namespace

std::string FormatJson(const Results& results) {
  Json rows = Json::array();
  for (const Row& row : results.rows) rows.push_back(ToJson(row));
  const Json document = {{"format", kFormat},        {"version", kVersion},
                         {"date", results.date},     {"machine", ToJson(results.machine)},
                         {"rounds", results.rounds}, {"rows", std::move(rows)}};
  // A host's name need not be UTF-8.
  return document.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

absl::StatusOr<Results> ReadJson(const std::string& path) {
  const auto close = [](std::FILE* open) { std::fclose(open); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "r"));
  if (file == nullptr) return Error(Fault::kArgument, MessageOf(ErrnoError("cannot read " + path)));
  // Copying a value recurses, and the library copies them while an ordered object grows.
  const auto limit_depth = [](int depth, Json::parse_event_t, Json&) {
    return depth < 16 ? true : throw std::runtime_error("this is no sweep: it nests too deeply");
  };
  try {
    return ResultsFrom(Json::parse(file.get(), limit_depth));
  } catch (const std::exception& error) {
    if (std::ferror(file.get()) != 0) return ErrnoError("cannot read " + path);
    return Error(Fault::kArgument, path + ": " + Reason(error));
  }
}

}  // namespace tutti::core
