// Appends to a log through a shared mapping. An event is in the kernel's page cache as soon as it
// is stored, so it survives the process without a system call.
#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "base/file_descriptor.h"
#include "datatype/convertor.h"
#include "request/replay/format.h"

namespace tutti::core::replay {

class Writer {
 public:
  // Makes the folder if need be, and refuses to replace a log.
  static absl::StatusOr<std::unique_ptr<Writer>> Create(const std::string& folder, Header header);
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer();

  // Both stop the process if the disk is full.
  template <class T>
  void Append(T event) {
    if (room() < kLongestEvent) [[unlikely]] {
      OpenNextBlock();
    }
    std::byte* end = Put(tail(), kKindOf<T>);
    std::apply([&](auto... fields) { ((end = Put(end, static_cast<int64_t>(fields))), ...); },
               FieldsOf(event));
    Commit(end);
  }
  void AppendData(const Convertor& data);

  // Append leaves this for a moment at which no peer is waiting for the rank.
  void UpdateChecksum();

  void Finish();
  void Discard();  // Removes the file.

 private:
  static constexpr size_t kLongestEvent = 40;

  Writer(std::string path, FileDescriptor file) : path_(std::move(path)), file_(std::move(file)) {}

  static std::byte* Put(std::byte* at, int64_t value) {
    uint64_t rest = static_cast<uint64_t>(value) << 1 ^ static_cast<uint64_t>(value >> 63);
    for (; rest >= 0x80; rest >>= 7) *at++ = static_cast<std::byte>(rest | 0x80);
    *at++ = static_cast<std::byte>(rest);
    return at;
  }

  size_t room() const { return kBlockCapacity - length_; }
  std::byte* events() const { return block_ + sizeof(Seal); }
  std::byte* tail() const { return events() + length_; }

  void Commit(const std::byte* end) {
    length_ = end - events();
    const Seal seal = {static_cast<uint16_t>(length_), checked_, checksum_};
    std::atomic_ref(*reinterpret_cast<uint64_t*>(block_))
        .store(std::bit_cast<uint64_t>(seal), std::memory_order_release);
  }

  void OpenNextBlock();
  absl::Status OpenBlock(size_t number);
  absl::Status MapWindow(size_t offset);

  std::byte* block_ = nullptr;
  size_t length_ = 0;
  uint32_t checksum_ = 0;
  uint16_t checked_ = 0;
  size_t number_ = 0;
  std::byte* window_ = nullptr;
  std::string path_;
  FileDescriptor file_;
};

}  // namespace tutti::core::replay
