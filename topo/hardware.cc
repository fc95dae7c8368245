#include "topo/hardware.h"

#include <hwloc.h>
#include <unistd.h>

#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/error.h"
#include "base/read_file.h"

namespace tutti::core {
namespace {

constexpr int kMaxPretendCpus = 8192;

// The library at run time may be older than its headers, and refuses flags that it does not know.
unsigned long LoadFlags() {
  unsigned long flags = HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED;
#if HWLOC_API_VERSION >= 0x20800
  if (hwloc_get_api_version() >= 0x20800) {
    flags |= HWLOC_TOPOLOGY_FLAG_NO_DISTANCES | HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS |
             HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS;
  }
#endif
  return flags;
}

std::vector<hwloc_obj_t> ObjectsOf(hwloc_topology_t topology, hwloc_obj_type_t type) {
  std::vector<hwloc_obj_t> objects;
  hwloc_obj_t object = nullptr;
  while ((object = hwloc_get_next_obj_by_type(topology, type, object)) != nullptr) {
    objects.push_back(object);
  }
  return objects;
}

std::vector<CpuList> CpusOfEach(hwloc_topology_t topology, hwloc_obj_type_t type) {
  std::vector<CpuList> parts;
  for (hwloc_obj_t object : ObjectsOf(topology, type)) {
    CpuList& cpus = parts.emplace_back();
    // A set from an XML file may be infinite.
    for (int cpu = hwloc_bitmap_first(object->cpuset); cpu >= 0 && cpu < kMaxCpus;
         cpu = hwloc_bitmap_next(object->cpuset, cpu)) {
      cpus.push_back(cpu);
    }
  }
  return parts;
}

hwloc_obj_type_t FirstPresent(hwloc_topology_t topology, hwloc_obj_type_t preferred,
                              hwloc_obj_type_t otherwise) {
  return hwloc_get_nbobjs_by_type(topology, preferred) > 0 ? preferred : otherwise;
}

hwloc_obj_type_t LastCache(hwloc_topology_t topology) {
  return FirstPresent(topology, HWLOC_OBJ_L3CACHE, HWLOC_OBJ_L2CACHE);
}

// The product of the arities: the numbers that start a word or follow a colon, outside brackets.
double CountSyntheticCpus(const std::string& description) {
  double cpus = 1;
  int brackets = 0;
  char previous = ' ';
  for (const char& c : description) {
    brackets += (c == '(' || c == '[') - (c == ')' || c == ']');
    if (brackets == 0 && absl::ascii_isdigit(c) && !absl::ascii_isalnum(previous)) {
      cpus *= static_cast<double>(std::strtoull(&c, nullptr, 0));
    }
    previous = c;
  }
  return cpus;
}

bool NamesFile(const std::string& description) {
  return absl::StrContains(description, "/") || absl::EndsWith(description, ".xml") ||
         access(description.c_str(), F_OK) == 0;
}

}  // namespace

void Hardware::Destroy::operator()(hwloc_topology* topology) const {
  hwloc_topology_destroy(topology);
}

bool Hardware::CanBeRead() {
  const unsigned version = hwloc_get_api_version();
  return version >= 0x20100 && version >> 16 == HWLOC_API_VERSION >> 16;
}

absl::StatusOr<Hardware> Hardware::Unloaded() {
  if (!CanBeRead())
    return Error(Fault::kSystem, "the process holds an hwloc of another ABI than Tutti's");
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) return ErrnoError("cannot start hwloc");
  Hardware hardware;
  hardware.topology_.reset(topology);
  // I/O devices are left out by default.
  if (hwloc_topology_set_flags(topology, LoadFlags()) != 0 ||
      hwloc_topology_set_type_filter(topology, HWLOC_OBJ_L1CACHE, HWLOC_TYPE_FILTER_KEEP_NONE) !=
          0) {
    return ErrnoError("cannot configure hwloc");
  }
  return hardware;
}

absl::StatusOr<Hardware> Hardware::OfThisMachine() {
  absl::StatusOr<Hardware> hardware = Unloaded();
  if (!hardware.ok()) return hardware;
  hwloc_topology_t topology = hardware->topology_.get();
  // That component would move this thread to each CPU in turn. Other processors lack it.
  hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  if (hwloc_topology_load(topology) != 0) {
    return ErrnoError("hwloc cannot read this machine's topology");
  }
  return hardware;
}

absl::StatusOr<Hardware> Hardware::Pretend(const std::string& description) {
  absl::StatusOr<Hardware> hardware = Unloaded();
  if (!hardware.ok()) return hardware;
  const absl::Status loaded = NamesFile(description) ? hardware->LoadXml(description)
                                                     : hardware->LoadSynthetic(description);
  if (!loaded.ok()) return Error(Fault::kSetting, "TUTTI_TOPOLOGY: " + MessageOf(loaded));
  return hardware;
}

absl::Status Hardware::LoadXml(const std::string& path) {
  const absl::StatusOr<std::string> xml = ReadSmallFile(path);
  if (!xml.ok()) return xml.status();
  const int bytes_with_terminator = static_cast<int>(xml->size()) + 1;
  if (hwloc_topology_set_xmlbuffer(topology_.get(), xml->c_str(), bytes_with_terminator) != 0 ||
      hwloc_topology_load(topology_.get()) != 0 ||
      hwloc_get_nbobjs_by_type(topology_.get(), HWLOC_OBJ_PU) <= 0) {
    return Error(Fault::kSetting, path + " is not an hwloc XML file; `lstopo FILE.xml` writes one");
  }
  return absl::OkStatus();
}

absl::Status Hardware::LoadSynthetic(const std::string& description) {
  if (CountSyntheticCpus(description) > kMaxPretendCpus) {
    return Error(Fault::kLimit, absl::StrCat("\"", description, "\" has more than the limit of ",
                                             kMaxPretendCpus, " CPUs"));
  }
  if (hwloc_topology_set_synthetic(topology_.get(), description.c_str()) != 0 ||
      hwloc_topology_load(topology_.get()) != 0) {
    return Error(Fault::kSetting,
                 absl::StrCat("\"", description,
                              "\" is neither an XML file nor an hwloc synthetic string such as "
                              "\"package:2 numa:2 core:2 pu:1\""));
  }
  return absl::OkStatus();
}

CpuMap Hardware::Map() const {
  hwloc_topology_t topology = topology_.get();
  return {.packages = CpusOfEach(topology, HWLOC_OBJ_PACKAGE),
          .numa_nodes = CpusOfEach(topology, HWLOC_OBJ_NUMANODE),
          .caches = CpusOfEach(topology, LastCache(topology))};
}

std::vector<Place> Hardware::PlacesOfCpus() const {
  const CpuMap map = Map();
  std::vector<Place> places;
  for (hwloc_obj_t cpu : ObjectsOf(topology_.get(), HWLOC_OBJ_PU)) {
    places.push_back(map.PlaceOf({static_cast<int>(cpu->os_index)}));
  }
  return places;
}

std::vector<CpuList> Hardware::CoresAmong(const CpuList& cpus) const {
  hwloc_topology_t topology = topology_.get();
  std::vector<CpuList> cores;
  for (hwloc_obj_t core :
       ObjectsOf(topology, FirstPresent(topology, HWLOC_OBJ_CORE, HWLOC_OBJ_PU))) {
    CpuList threads;
    for (const int cpu : cpus) {
      if (hwloc_bitmap_isset(core->cpuset, cpu) != 0) threads.push_back(cpu);
    }
    if (!threads.empty()) cores.push_back(std::move(threads));
  }
  return cores;
}

}  // namespace tutti::core
