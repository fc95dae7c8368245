#include "topo/layout.h"

#include <map>
#include <utility>

namespace tutti::core {

Layout::Layout(std::span<const Place> places, std::vector<Host> hosts) : hosts_(std::move(hosts)) {
  std::map<Place, int> numbers;
  std::vector<int> host_numbers;
  std::vector<int> seat_numbers;
  for (Place seat : places) {
    host_numbers.push_back(std::exchange(seat.host, 0));
    const auto [known, is_new] = numbers.try_emplace(seat, static_cast<int>(seats_.size()));
    if (is_new) seats_.push_back(seat);
    seat_numbers.push_back(known->second);
  }
  hosts_by_rank_ = CompactList(host_numbers);
  seats_by_rank_ = CompactList(seat_numbers);
}

Place Layout::PlaceOf(int rank) const {
  Place place = seats_[seats_by_rank_[rank]];
  place.host = HostNumberOf(rank);
  return place;
}

std::vector<int> Layout::NeighboursOf(int rank) const {
  std::vector<int> neighbours;
  const int host = HostNumberOf(rank);
  for (int other = 0; other < ranks(); ++other) {
    if (HostNumberOf(other) == host) neighbours.push_back(other);
  }
  return neighbours;
}

std::vector<Place> Layout::Places() const {
  std::vector<Place> places(ranks());
  for (int rank = 0; rank < ranks(); ++rank) places[rank] = PlaceOf(rank);
  return places;
}

std::vector<std::string> Layout::HostNames() const {
  std::vector<std::string> names;
  for (const Host& host : hosts_) names.push_back(host.name);
  return names;
}

void Layout::WriteTo(ByteWriter& writer) const {
  writer.Put(hosts_.size(), seats_.size());
  for (const Host& host : hosts_) writer.Put(host.name, host.crowded);
  for (const Place& seat : seats_) {
    writer.Put(seat.package, seat.numa, seat.cache, seat.near_network);
  }
  hosts_by_rank_.WriteTo(writer);
  seats_by_rank_.WriteTo(writer);
}

Layout Layout::ReadFrom(ByteReader& reader) {
  Layout layout;
  size_t hosts = 0;
  size_t seats = 0;
  reader.Get(hosts, seats);
  layout.hosts_.resize(hosts);
  layout.seats_.resize(seats);
  for (Host& host : layout.hosts_) reader.Get(host.name, host.crowded);
  for (Place& seat : layout.seats_) {
    reader.Get(seat.package, seat.numa, seat.cache, seat.near_network);
  }
  layout.hosts_by_rank_ = CompactList::ReadFrom(reader);
  layout.seats_by_rank_ = CompactList::ReadFrom(reader);
  return layout;
}

}  // namespace tutti::core
