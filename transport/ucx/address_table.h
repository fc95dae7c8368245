// Every rank's worker address, in one text: the offset of each and of their end, then the
// addresses.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <utility>

#include "base/bytes.h"
#include "transport/host_link.h"

namespace tutti::core {

class AddressTable {
 public:
  static std::string Encode(std::span<const std::string> addresses) {
    ByteWriter offsets;
    std::string all;
    const uint64_t start = (addresses.size() + 1) * sizeof(uint64_t);
    for (const std::string& address : addresses) {
      offsets.Put(start + all.size());
      all += address;
    }
    return offsets.Put(start + all.size()).bytes() + all;
  }

  explicit AddressTable(SharedText encoded) : encoded_(std::move(encoded)) {}

  std::string operator[](int rank) const {
    uint64_t start = 0;
    uint64_t end = 0;
    ByteReader(encoded_.text.substr(rank * sizeof start)).Get(start, end);
    return std::string(encoded_.text.substr(start, end - start));
  }

 private:
  SharedText encoded_;
};

}  // namespace tutti::core
