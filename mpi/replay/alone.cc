// A rank that is replayed alone runs on a native job of one. The native MPI would answer any call
// for that job, so the program's imports of calls that the log does not stand in for lead to a
// stop.

#include <algorithm>
#include <array>
#include <cctype>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/loaded_object.h"
#include "mpi/replay/state.h"
#include "replay/stop.h"

namespace tutti::core::mpi {
namespace {

// The beginnings and the ends of the names of calls that concern no other rank.
// clang-format off
constexpr std::array kLocalPrefixes = std::to_array<std::string_view>({
    "Abort", "Add_error", "Aint_", "Alloc_mem", "Attr_", "Buffer_", "Comm_call_errhandler",
    "Comm_get_name", "Comm_get_parent", "Comm_group", "Comm_set_name", "Comm_test_inter",
    "Dims_create", "Errhandler_", "Error_", "Finalize", "Free_mem", "Get_address", "Get_count",
    "Get_elements", "Get_library_version", "Get_processor_name", "Get_version", "Grequest_",
    "Group_free", "Info_", "Init", "Is_thread_main", "Keyval_", "Op_", "Pack", "Pcontrol",
    "Query_thread", "Reduce_local", "Status_", "Test_cancelled", "Type_", "Unpack", "Wtick",
    "Wtime"});
constexpr std::array kLocalSuffixes = std::to_array<std::string_view>({
    "_attr", "_c2f", "_errhandler", "_f2c", "_get_info", "_keyval", "_set_info"});
// clang-format on

constexpr std::array<std::string_view, 3> kNativeParts = {"libmca_", "mca_", "libtutti_"};

// More than any MPI has functions.
constexpr size_t kMaxBarred = 1024;

std::vector<std::string>& BarredNames() {
  static std::vector<std::string> names;
  return names;
}

[[noreturn, gnu::noinline]] void StopAt(size_t index) {
  replay::Stop("the program called " + BarredNames()[index] +
               ", which cannot be replayed on one rank alone");
}

template <size_t kIndex>
void Barred() {
  StopAt(kIndex);
}

constexpr auto kStops = []<size_t... kIndices>(std::index_sequence<kIndices...>) {
  return std::array<AnyFunction, kMaxBarred>{Barred<kIndices>...};
}(std::make_index_sequence<kMaxBarred>());

bool IsAllowed(std::string_view name) {
  const size_t entry = std::ranges::find(kEntryNames, name) - kEntryNames.begin();
  if (entry != kEntryCount && (*targets)[entry] != replaying->below[entry]) return true;
  const std::string_view stem = name.substr(name.find('_') + 1);
  // Constants, the tools interface and Fortran's names in capitals are not spelt like calls.
  if (stem.size() < 2 || std::islower(static_cast<unsigned char>(stem[1])) == 0) return true;
  return std::ranges::any_of(kLocalPrefixes, [&](auto part) { return stem.starts_with(part); }) ||
         std::ranges::any_of(kLocalSuffixes, [&](auto part) { return stem.ends_with(part); });
}

AnyFunction StopFor(std::string_view name) {
  if (IsAllowed(name)) return nullptr;
  std::vector<std::string>& names = BarredNames();
  const size_t index = std::ranges::find(names, name) - names.begin();
  if (index == names.size()) names.emplace_back(name);
  return kStops.at(index);
}

}  // namespace

void BarOtherCalls() {
  LoadedObject::ForEach([](LoadedObject& object) {
    if (object.FindExport("PMPI_Init") != nullptr ||
        std::ranges::any_of(kNativeParts, [&](auto part) { return object.NameStartsWith(part); })) {
      return;
    }
    object.ForEachImport([&](std::string_view name, uintptr_t& slot) {
      if (name.starts_with("PMPI")) name.remove_prefix(1);
      const AnyFunction stop =
          name.starts_with("MPI_") || name.starts_with("MPIX_") ? StopFor(name) : nullptr;
      if (stop == nullptr || object.Write(slot, reinterpret_cast<uintptr_t>(stop))) return;
      replay::Stop(
          MessageOf(ErrnoError(std::string("cannot redirect the calls of ") + object.name())));
    });
  });
}

}  // namespace tutti::core::mpi
