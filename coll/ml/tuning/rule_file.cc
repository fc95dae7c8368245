#include "coll/ml/tuning/rule_file.h"

#include <toml++/toml.h>

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/error.h"
#include "base/read_file.h"
#include "coll/ml/tuning/selection.h"
#include "coll/ml/tuning/spelling.h"

namespace tutti::core {
namespace {

constexpr size_t kMaxFileBytes = 1 << 20;
// The parser recurses once for each part of a dotted key, and this bounds their number.
constexpr size_t kMaxLineBytes = 1000;

absl::Status Refuse(const std::string& message) { return Error(Fault::kSetting, message); }

absl::StatusOr<bool> ParseTruth(const std::string& text) {
  const std::string word = Normalized(text);
  if (word == "true" || word == "false") return word == "true";
  return NotOneOf(text, {"true", "false"});
}

template <class Value, class Field>
absl::Status Set(Field& field, const absl::StatusOr<Value>& value) {
  if (value.ok()) field = *value;
  return value.status();
}

absl::Status SetAlgorithm(Rule& rule, const std::string& text) {
  rule.native = Normalized(text) == kNativeAlgorithm;
  const absl::Status status =
      rule.native ? absl::OkStatus() : Set(rule.algorithm, ParseAlgorithm(rule.collective, text));
  return status.ok() ? status : Refuse(absl::StrCat(MessageOf(status), ", ", kNativeAlgorithm));
}

struct Key {
  const char* name;
  absl::Status (*read)(const std::string& text, Rule& rule);
};

// In the order of reading: which algorithms there are depends on the collective.
constexpr Key kRuleKeys[] = {
    {"collective",
     [](auto& text, Rule& r) { return Set(r.collective, ParseName<Collective>(text)); }},
    {"min_size", [](auto& text, Rule& r) { return Set(r.bytes.min, ParseSize(text)); }},
    {"max_size", [](auto& text, Rule& r) { return Set(r.bytes.max, ParseSize(text)); }},
    {"min_ranks", [](auto& text, Rule& r) { return Set(r.ranks.min, ParseCount(text)); }},
    {"max_ranks", [](auto& text, Rule& r) { return Set(r.ranks.max, ParseCount(text)); }},
    {"min_hosts", [](auto& text, Rule& r) { return Set(r.hosts.min, ParseCount(text)); }},
    {"max_hosts", [](auto& text, Rule& r) { return Set(r.hosts.max, ParseCount(text)); }},
    {"min_ranks_per_host",
     [](auto& text, Rule& r) { return Set(r.ranks_per_host.min, ParseCount(text)); }},
    {"max_ranks_per_host",
     [](auto& text, Rule& r) { return Set(r.ranks_per_host.max, ParseCount(text)); }},
    {"crowded", [](auto& text, Rule& r) { return Set(r.crowded, ParseTruth(text)); }},
    {"algorithm", [](auto& text, Rule& r) { return SetAlgorithm(r, text); }},
    {"hierarchy", [](auto& text, Rule& r) { return Set(r.hierarchy, ParseName<Hierarchy>(text)); }},
    {"route", [](auto& text, Rule& r) { return Set(r.route, ParseName<Route>(text)); }},
    {"fragment",
     [](auto& text, Rule& r) { return Set(r.fragment_bytes, ParseFragmentSize(text)); }},
    {"level", [](auto& text, Rule& r) { return Set(r.level.scope, ParseLevel(text)); }},
    {"min_members", [](auto& text, Rule& r) { return Set(r.level.members.min, ParseCount(text)); }},
    {"max_members", [](auto& text, Rule& r) { return Set(r.level.members.max, ParseCount(text)); }},
    {"level_algorithm",
     [](auto& text, Rule& r) { return Set(r.level.algorithm, ParseName<LevelAlgorithm>(text)); }},
    {"radix", [](auto& text, Rule& r) { return Set(r.level.radix, ParseRadix(text)); }},
};

constexpr Key kLinkKeys[] = {
    {"latency", [](auto& text, Rule& r) { return Set(r.link->latency_us, ParseMicros(text)); }},
    {"gap", [](auto& text, Rule& r) { return Set(r.link->gap_us, ParseMicros(text)); }},
    {"bandwidth",
     [](auto& text, Rule& r) { return Set(r.link->bytes_per_us, ParseBytesPerMicro(text)); }},
};

// A number means the same with quotes as without.
absl::StatusOr<std::string> TextOf(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* number = node.as_integer()) return absl::StrCat(number->get());
  if (const auto* truth = node.as_boolean()) return truth->get() ? "true" : "false";
  return Refuse("give one value: text in quotes, a whole number, true or false");
}

// A rule that can never take effect is a mistake.
absl::Status CheckEffect(const Rule& rule) {
  if (rule.bytes.min > rule.bytes.max) return Refuse("min_size is above max_size");
  for (const auto& [noun, range] : {std::pair{"ranks", rule.ranks},
                                    {"hosts", rule.hosts},
                                    {"ranks_per_host", rule.ranks_per_host},
                                    {"members", rule.level.members}}) {
    if (range.min > range.max) return Refuse(absl::StrCat("min_", noun, " is above max_", noun));
  }
  if (rule.hosts.min > rule.ranks.max) return Refuse("min_hosts is above max_ranks");
  const bool names_sizes = rule.bytes.min != 0 || rule.bytes.max != Range<size_t>().max;
  if (names_sizes && !IsSelectedBySize(rule.collective)) {
    return Refuse(
        absl::StrCat(NameOf(rule.collective),
                     " has no size that all ranks know; leave out min_size and max_size"));
  }
  if (rule.level.chooses()) return absl::OkStatus();
  if (rule.level != LevelRule()) {
    return Refuse("level, min_members and max_members apply only to level_algorithm and radix");
  }
  if (rule.algorithm == nullptr && !rule.native && !rule.hierarchy && !rule.route &&
      !rule.fragment_bytes) {
    return Refuse(
        "the rule chooses nothing; give algorithm, hierarchy, route, fragment, level_algorithm or "
        "radix");
  }
  return absl::OkStatus();
}

class Reader {
 public:
  explicit Reader(const std::string& name) : name_(name) {}

  absl::StatusOr<std::vector<Rule>> Read(const std::string& text) const {
    if (absl::Status status = CheckLimits(text); !status.ok()) return status;
    try {
      return ReadDocument(toml::parse(text));
    } catch (const toml::parse_error& error) {
      return At(
          error.source().begin.line,
          absl::StrCat(std::string(error.description()),
                       " (the file is TOML in UTF-8, with text in quotes: min_size = \"64k\")"));
    }
  }

 private:
  using Entries = std::map<std::string, const toml::node*>;

  absl::Status At(size_t line, const std::string& message) const {
    return Refuse(absl::StrCat(name_, ":", line, ": ", message));
  }
  absl::Status At(const toml::node& node, const std::string& message) const {
    return At(node.source().begin.line, message);
  }

  absl::Status CheckLimits(const std::string& text) const {
    if (text.size() > kMaxFileBytes) {
      return Refuse(name_ + " is larger than the limit of " + FormatSize(kMaxFileBytes));
    }
    size_t number = 1;
    for (const absl::string_view line : absl::StrSplit(text, '\n')) {
      if (line.size() > kMaxLineBytes) {
        return At(number, absl::StrCat("a line may have at most ", kMaxLineBytes, " bytes"));
      }
      ++number;
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Entries> EntriesOf(const toml::table& table,
                                    const std::vector<std::string>& allowed) const {
    Entries entries;
    for (const auto& [key, node] : table) {
      const std::string written(key.str());
      const std::string name = Normalized(written);
      if (std::ranges::find(allowed, name) == allowed.end()) {
        return At(node, "the key " + MessageOf(NotOneOf(written, allowed)));
      }
      if (!entries.emplace(name, &node).second) {
        return At(node, name + " is spelled in two ways; keep to one");
      }
    }
    return entries;
  }

  // Before anything else, since a newer version may have other keys.
  absl::Status CheckVersion(const toml::table& document) const {
    for (const auto& [key, node] : document) {
      if (Normalized(std::string(key.str())) != "version") continue;
      if (TextOf(node).value_or("") == absl::StrCat(kTuningVersion)) return absl::OkStatus();
      return At(node, absl::StrCat("this release of Tutti reads only version = ", kTuningVersion));
    }
    return At(1, absl::StrCat("the file must begin with version = ", kTuningVersion));
  }

  absl::StatusOr<std::vector<Rule>> ReadDocument(const toml::table& document) const {
    if (absl::Status status = CheckVersion(document); !status.ok()) return status;
    const absl::StatusOr<Entries> entries = EntriesOf(document, {"version", "link", "rule"});
    if (!entries.ok()) return entries.status();
    std::vector<Rule> rules;
    if (entries->contains("link")) {
      const toml::node& link = *entries->at("link");
      if (!link.is_table()) return At(link, "give the link's constants under [link]");
      const absl::StatusOr<Rule> rule = ReadKeys(*link.as_table(), kLinkKeys, {.link = Link()});
      if (!rule.ok()) return rule.status();
      rules.push_back(*rule);
    }
    if (!entries->contains("rule")) return rules;
    const toml::node& list = *entries->at("rule");
    if (!list.is_array_of_tables()) return At(list, "begin each rule with [[rule]]");
    for (const toml::node& table : *list.as_array()) {
      absl::StatusOr<Rule> rule = ReadRule(*table.as_table());
      if (!rule.ok()) return rule.status();
      rules.push_back(*std::move(rule));
    }
    return rules;
  }

  absl::StatusOr<Rule> ReadRule(const toml::table& table) const {
    absl::StatusOr<Rule> rule = ReadKeys(table, kRuleKeys, {});
    if (!rule.ok()) return rule;
    if (absl::Status status = CheckEffect(*rule); !status.ok()) return At(table, MessageOf(status));
    return rule;
  }

  absl::StatusOr<Rule> ReadKeys(const toml::table& table, std::span<const Key> keys,
                                Rule rule) const {
    std::vector<std::string> names;
    for (const Key& key : keys) names.emplace_back(key.name);
    const absl::StatusOr<Entries> entries = EntriesOf(table, names);
    if (!entries.ok()) return entries.status();
    if (!rule.link && !entries->contains("collective"))
      return At(table, "the rule names no collective");

    rule.origin = absl::StrCat(name_, ":", table.source().begin.line);
    for (const Key& key : keys) {
      if (!entries->contains(key.name)) continue;
      const toml::node& node = *entries->at(key.name);
      const absl::StatusOr<std::string> text = TextOf(node);
      const absl::Status status = text.ok() ? key.read(*text, rule) : text.status();
      if (!status.ok()) return At(node, absl::StrCat(key.name, ": ", MessageOf(status)));
    }
    return rule;
  }

  const std::string& name_;
};

std::string TextLine(const std::string& key, const std::string& value) {
  return absl::StrCat(key, " = \"", value, "\"\n");
}

std::string CountLines(const char* noun, const Range<int>& range) {
  std::string lines;
  if (range.min > 1) absl::StrAppend(&lines, "min_", noun, " = ", range.min, "\n");
  if (range.max != Range<int>().max) absl::StrAppend(&lines, "max_", noun, " = ", range.max, "\n");
  return lines;
}

}  // namespace

absl::StatusOr<std::vector<Rule>> ParseRules(const std::string& text, const std::string& name) {
  return Reader(name).Read(text);
}

absl::StatusOr<std::vector<Rule>> ReadTuning(const Settings& settings) {
  if (settings.tuning.empty()) return std::vector<Rule>();
  const absl::StatusOr<std::string> text = ReadSmallFile(settings.tuning);
  if (!text.ok()) return Refuse("TUTTI_TUNING: " + MessageOf(text.status()));
  return ParseRules(*text, settings.tuning);
}

std::string FormatRule(const Rule& rule) {
  if (rule.link) {
    return "[link]\n" + TextLine("latency", FormatMicros(rule.link->latency_us)) +
           TextLine("gap", FormatMicros(rule.link->gap_us)) +
           TextLine("bandwidth", FormatBytesPerMicro(rule.link->bytes_per_us));
  }
  std::string text = "[[rule]]\n" + TextLine("collective", NameOf(rule.collective));
  if (rule.bytes.min != 0) text += TextLine("min_size", FormatSize(rule.bytes.min));
  if (rule.bytes.max != Range<size_t>().max) {
    text += TextLine("max_size", FormatSize(rule.bytes.max));
  }
  text += CountLines("ranks", rule.ranks) + CountLines("hosts", rule.hosts) +
          CountLines("ranks_per_host", rule.ranks_per_host);
  if (rule.crowded) text += *rule.crowded ? "crowded = true\n" : "crowded = false\n";
  if (rule.algorithm != nullptr) text += TextLine("algorithm", rule.algorithm->name);
  if (rule.native) text += TextLine("algorithm", kNativeAlgorithm);
  if (rule.hierarchy) text += TextLine("hierarchy", NameOf(*rule.hierarchy));
  if (rule.route) text += TextLine("route", NameOf(*rule.route));
  if (rule.fragment_bytes) text += TextLine("fragment", FormatSize(*rule.fragment_bytes));
  if (rule.level.scope) text += TextLine("level", NameOf(*rule.level.scope));
  text += CountLines("members", rule.level.members);
  if (rule.level.algorithm) text += TextLine("level_algorithm", NameOf(*rule.level.algorithm));
  if (rule.level.radix) absl::StrAppend(&text, "radix = ", *rule.level.radix, "\n");
  return text;
}

}  // namespace tutti::core
