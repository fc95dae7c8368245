// Where all ranks of a job run. It takes a line for each host, and next to nothing for each rank.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/compact_list.h"
#include "topo/place.h"

namespace tutti::core {

class Layout {
 public:
  struct Host {
    std::string name;
    // The ranks on its real machine outnumber the cores that they may use, by binding or by cgroup
    // quota. Pretend hosts and namespaces on one machine count together where they can.
    bool crowded = false;
  };

  // places[r] is rank r's. Hosts count from 0 in order of lowest rank.
  Layout(std::span<const Place> places, std::vector<Host> hosts);

  int ranks() const { return hosts_by_rank_.size(); }
  std::span<const Host> hosts() const { return hosts_; }
  int HostNumberOf(int rank) const { return hosts_by_rank_[rank]; }
  const Host& HostOf(int rank) const { return hosts_[HostNumberOf(rank)]; }
  Place PlaceOf(int rank) const;

  std::vector<int> NeighboursOf(int rank) const;  // The ranks of its host, itself included.
  std::vector<Place> Places() const;              // By rank.
  std::vector<std::string> HostNames() const;

  void WriteTo(ByteWriter& writer) const;
  static Layout ReadFrom(ByteReader& reader);

 private:
  Layout() = default;

  std::vector<Host> hosts_;
  CompactList hosts_by_rank_;
  std::vector<Place> seats_;  // The distinct places within a host.
  CompactList seats_by_rank_;
};

}  // namespace tutti::core
