#include "topo/draw.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/ranges.h"

namespace tutti::core {
namespace {

std::string ListRanks(std::vector<int> ranks) {
  return NameRanks(std::move(ranks), std::string::npos) + "\n";
}

struct Drawing {
  std::string Draw(const Tree::Node& node, bool under_network, const std::string& indent) const {
    const auto ranks = tree.order().subspan(node.first, node.count);
    std::string text =
        absl::StrCat(Title(node, under_network), ": ", ListRanks({ranks.begin(), ranks.end()}));

    const bool is_network = node.scope == Scope::kNetwork;
    std::vector<const Tree::Node*> groups;
    std::vector<int> loose_ranks;
    for (const Tree::Node& child : tree.nodes().subspan(node.first_child, node.child_count)) {
      if (child.count > 1 || is_network) {
        groups.push_back(&child);
      } else {
        loose_ranks.push_back(tree.order()[child.first]);
      }
    }
    if (groups.empty()) return text;
    for (const Tree::Node* group : groups) {
      const bool last = group == groups.back() && loose_ranks.empty();
      absl::StrAppend(&text, indent, last ? "`- " : "|- ",
                      Draw(*group, is_network, indent + (last ? "   " : "|  ")));
    }
    if (!loose_ranks.empty()) absl::StrAppend(&text, indent, "`- ", ListRanks(loose_ranks));
    return text;
  }

  std::string Title(const Tree::Node& node, bool under_network) const {
    if (node.scope == Scope::kNetwork) return NameOf(node.scope);
    const Place& place = places[tree.order()[node.first]];
    std::string host = absl::StrCat("host ", host_names[place.host]);
    if (node.scope == Scope::kHost || node.scope == Scope::kRank) return host;
    const int index = node.scope == Scope::kCache  ? place.cache
                      : node.scope == Scope::kNuma ? place.numa
                                                   : place.package;
    const std::string numa = node.scope == Scope::kCache && IsOneOfSeveralNumaNodes(node, place)
                                 ? absl::StrCat("numa ", place.numa, ", ")
                                 : "";
    return absl::StrCat(under_network ? host + ", " : "", numa, NameOf(node.scope), " ", index);
  }

  bool IsOneOfSeveralNumaNodes(const Tree::Node& node, const Place& place) const {
    if (place.numa == Place::kSpread || node.parent < 0) return false;
    const Tree::Node& parent = tree.nodes()[node.parent];
    const auto is_inside = [&](int rank) { return places[rank].numa == place.numa; };
    return parent.scope != Scope::kNetwork &&
           std::ranges::all_of(tree.order().subspan(node.first, node.count), is_inside) &&
           std::ranges::count_if(tree.order().subspan(parent.first, parent.count), is_inside) ==
               node.count;
  }

  const Tree& tree;
  std::span<const Place> places;
  std::span<const std::string> host_names;
};

}  // namespace

std::string DrawTree(const Tree& tree, std::span<const Place> places,
                     std::span<const std::string> host_names) {
  if (tree.nodes().empty()) return "";
  return Drawing{tree, places, host_names}.Draw(tree.nodes().front(), true, "");
}

}  // namespace tutti::core
