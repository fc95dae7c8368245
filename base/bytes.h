// Values as bytes, for other ranks of the same release. Numbers go as they lie in memory.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace tutti::core {

// Takes trivially copyable values, and strings and vectors of what it takes.
class ByteWriter {
 public:
  template <class... Values>
  ByteWriter& Put(const Values&... values) {
    (PutOne(values), ...);
    return *this;
  }
  const std::string& bytes() const { return bytes_; }

 private:
  template <class Value>
  void PutOne(const Value& value) {
    if constexpr (std::is_trivially_copyable_v<Value>) {
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else {
      PutOne(static_cast<uint32_t>(value.size()));
      if constexpr (std::is_trivially_copyable_v<typename Value::value_type>) {
        const auto* start = reinterpret_cast<const char*>(value.data());
        bytes_.append(start, start + value.size() * sizeof value[0]);
      } else {
        for (const auto& entry : value) PutOne(entry);
      }
    }
  }

  std::string bytes_;
};

class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  // False once the bytes have run out.
  template <class... Values>
  bool Get(Values&... values) {
    (GetOne(values), ...);
    return ok_;
  }

 private:
  template <class Value>
  void GetOne(Value& value) {
    if constexpr (std::is_trivially_copyable_v<Value>) {
      ok_ &= rest_.size() >= sizeof value;
      if (!ok_) return;
      std::memcpy(static_cast<void*>(&value), rest_.data(), sizeof value);
      rest_.remove_prefix(sizeof value);
    } else {
      uint32_t size = 0;
      GetOne(size);
      using Entry = typename Value::value_type;
      ok_ &= size <= rest_.size() / (std::is_trivially_copyable_v<Entry> ? sizeof(Entry) : 1);
      value.resize(ok_ ? size : 0);
      if constexpr (std::is_trivially_copyable_v<Entry>) {
        rest_.remove_prefix(
            rest_.copy(reinterpret_cast<char*>(value.data()), value.size() * sizeof(Entry)));
      } else {
        for (Entry& entry : value) GetOne(entry);
      }
    }
  }

  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace tutti::core
