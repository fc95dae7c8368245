#include "bench/model/caches.h"

#include <algorithm>
#include <cstdio>
#include <iterator>

#include "bench/model/link.h"
#include "bench/model/trace.h"
#include "bench/model/turns.h"

namespace tutti::model {
namespace {

using Cores = unsigned __int128;

struct LineState {
  Cores holders;
  Picos free_at;  // For the next reader from another cache.
  Picos written_at;
  Picos spread_at;  // When the last such reader gets it.
  int writer;
};

struct Directory {
  static constexpr int kMaxPages = 1 << 19;
  struct Entry {
    uint64_t page;
    int64_t number;
  };

  Entry by_page[2 * kMaxPages];
  int64_t pages;
  LineState lines[kMaxPages][64];
  // By the host's first rank plus the number of the cache or package.
  Link<32 * kNs> into_cache[kMaxRanks], out_of_cache[kMaxRanks], into_package[kMaxRanks];
};

struct Mapping {
  uint64_t start;
  uint64_t end;
  uint64_t first_byte;  // Its offset, added to a hash of the host and the file.
};

struct Miss {
  Line line;
  Picos arrives;
};

Directory* directory;
Mapping mappings[4096];
size_t mapping_count;
Miss misses[kMissesInFlight];
uint64_t miss_count;
Cores own_core, own_cache, own_package;

Cores GroupOf(int size) {
  Cores group = 0;
  for (int core = 0; core < me.cores; ++core) {
    if (core / size == me.core() / size) group |= Cores{1} << core;
  }
  return group;
}

int Lowest(Cores set) {
  const auto low = static_cast<uint64_t>(set);
  return low != 0 ? __builtin_ctzll(low) : 64 + __builtin_ctzll(set >> 64);
}

// With no core, the line is in memory.
Distance Nearest(Cores set) {
  return set & own_cache ? kNear : !set || set & own_package ? kFar : kRemote;
}
Distance Farthest(Cores set) {
  return set & ~own_package ? kRemote : !set || set & ~own_cache ? kFar : kNear;
}

LineState& StateOf(Line line) {
  const uint64_t page = line / 64;
  for (uint64_t slot = page;; ++slot) {
    Directory::Entry& entry = directory->by_page[slot % std::size(directory->by_page)];
    if (entry.page == 0) entry = {page, directory->pages++};
    if (entry.number >= Directory::kMaxPages) GiveUp("there is too much shared memory");
    if (entry.page == page) return directory->lines[entry.number][line % 64];
  }
}

int CacheOf(int core) { return me.rank - me.core() + core / me.cores_per_cache; }
int PackageOf(int core) { return me.rank - me.core() + core / me.cores_per_package; }

// When bytes that are asked for at `start` leave one core's cache for another's.
Picos Leave(int from, int to, int64_t bytes, Picos start) {
  if (CacheOf(from) == CacheOf(to)) return start;
  start = directory->out_of_cache[CacheOf(from)].Cross(start, bytes * kCacheLinkByte);
  if (PackageOf(from) != PackageOf(to)) {
    start = directory->into_package[PackageOf(to)].Cross(start, bytes * kPackageLinkByte);
  }
  return directory->into_cache[CacheOf(to)].Cross(start, bytes * kCacheLinkByte);
}

// When a line that this core holds arrives, if it is still on its way.
Picos Arrival(Line line) {
  for (int age = 1; age <= kMissesInFlight; ++age) {
    const Miss& miss = misses[(miss_count + kMissesInFlight - age) % kMissesInFlight];
    if (miss.line == line) return miss.arrives;
  }
  return 0;
}

// The line comes from the nearest core that holds it, or from memory.
Picos Fetch(Line line, LineState& state, Picos start, Distance distance, const char* event) {
  Miss& miss = misses[miss_count++ % kMissesInFlight];
  start = std::max(start, std::max(miss.arrives, state.written_at));
  if (distance != kNear) {
    start = std::max(start, state.free_at);
    state.free_at = start + kNextReader;
  }
  Cores from = state.holders;
  if (from & own_package) from &= own_package;
  if (from & own_cache) from &= own_cache;
  if (from) start = Leave(Lowest(from), me.core(), 64, start);
  // That core may itself still be waiting for it.
  const Picos from_writer = start + kWay[Nearest(Cores{1} << state.writer)];
  miss = {line, std::max(start + kWay[distance], std::min(state.spread_at, from_writer))};
  if (distance != kNear) state.spread_at = std::max(state.spread_at, miss.arrives);
  ++counts.misses[distance];
  Trace(event, kWay[distance] / kNs, miss.arrives);
  NoteActivity();
  return miss.arrives;
}

}  // namespace

void OpenCaches() {
  directory = static_cast<Directory*>(Share(sizeof(Directory)));
  own_core = GroupOf(1);
  own_cache = GroupOf(me.cores_per_cache);
  own_package = GroupOf(me.cores_per_package);
}

void FindSharedMemory() {
  std::FILE* maps = std::fopen("/proc/self/maps", "re");
  if (maps == nullptr) GiveUp("/proc/self/maps cannot be read");
  char mode[8];
  uint64_t start, end, offset, device, inode;
  mapping_count = 0;
  while (std::fscanf(maps, "%lx-%lx %4s %lx %*x:%lx %lu%*[^\n]", &start, &end, mode, &offset,
                     &device, &inode) == 6) {
    if (mode[3] != 's') continue;
    if (mapping_count == std::size(mappings)) GiveUp("there are too many shared mappings");
    const uint64_t file =
        ((inode * 4099 + device) * kMaxHosts + me.host() + 1) * 0x9e3779b97f4a7c15;
    mappings[mapping_count++] = {start, end, file / 4096 * 4096 + offset};
  }
  std::fclose(maps);
}

Line LineAt(uint64_t address) {
  const Mapping* found = std::partition_point(
      mappings, mappings + mapping_count, [address](const Mapping& m) { return m.end <= address; });
  if (found == mappings + mapping_count || address < found->start) return kPrivate;
  return (found->first_byte + address - found->start) / 64;
}

Picos LoadLine(Line line, Picos start) {
  LineState& state = StateOf(line);
  if (state.holders & own_core) return std::max(start, Arrival(line));
  const Picos done = Fetch(line, state, start, Nearest(state.holders), "read");
  state.holders |= own_core;
  return done;
}

Picos StoreLine(Line line, Picos start, Picos after, bool streaming) {
  LineState& state = StateOf(line);
  if (streaming) {
    // The first of a run of stores to one line pays for it.
    const bool first = state.holders != 0 || state.writer != me.core();
    start = kWay[kFar] + directory->out_of_cache[CacheOf(me.core())].Cross(
                             start, first ? 64 * kCacheLinkByte : 1);
    NoteActivity();
  } else if (state.holders != own_core) {
    start = Fetch(line, state, start, Farthest(state.holders & ~own_core), "write");
  }
  state = {.holders = streaming ? 0 : own_core,
           .written_at = std::max(start, after),
           .writer = me.core()};
  return state.written_at;
}

Picos CopyInKernel(int other_core, int64_t bytes, bool inward) {
  constexpr int kPiece = 1024;
  Picos left = now + kMemoryCall;
  const Picos unhindered = left + bytes * kKernelCopyByte[Nearest(Cores{1} << other_core)];
  for (int64_t at = 0; at < bytes; at += kPiece) {
    left = inward ? Leave(other_core, me.core(), kPiece, left)
                  : Leave(me.core(), other_core, kPiece, left);
  }
  return std::max(unhindered, left);
}

}  // namespace tutti::model
