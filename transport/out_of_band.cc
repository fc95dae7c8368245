#include "transport/out_of_band.h"

#include "absl/strings/str_cat.h"
#include "base/error.h"

namespace tutti::core {

absl::StatusOr<std::vector<std::string>> OutOfBand::AllgatherOrFail(
    const absl::StatusOr<std::string>& mine) {
  const char fault_byte = static_cast<char>(FaultOf(mine.status()));
  auto all = Allgather(fault_byte + (mine.ok() ? *mine : MessageOf(mine.status())));
  if (!all.ok()) return all;
  for (size_t r = 0; r < all->size(); ++r) {
    std::string& entry = (*all)[r];
    const Fault fault = entry.empty() ? Fault::kSystem : static_cast<Fault>(entry[0]);
    entry.erase(0, 1);
    if (fault != Fault::kNone) return Error(fault, absl::StrCat("rank ", r, ": ", entry));
  }
  return all;
}

}  // namespace tutti::core
