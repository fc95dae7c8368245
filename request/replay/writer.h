// Appends to a log through a shared mapping. An event is in the kernel's page cache as soon as it
// is stored, so it survives the process without a system call.
#pragma once

#include <atomic>
#include <cstring>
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
  void Append(const T& event) {
    if (room() < kLongestEvent) [[unlikely]] {
      OpenNextBlock();
    }
    // All loads come first: a store of bytes makes the compiler repeat them, and the processor
    // wait.
    std::byte* const block = block_;
    const Seal seal = seal_;
    std::byte* const end = std::apply(
        [at = block + sizeof(Seal) + seal.length](auto... fields) {
          return PutAll(at, Zigzag(kKindOf<T>), Zigzag(static_cast<int64_t>(fields))...);
        },
        FieldsOf(event));
    Commit(block, seal, end);
  }
  void AppendData(const Convertor& data);

  // Append leaves this for a moment at which no peer is waiting for the rank.
  void CatchUpChecksum() {
    if (seal_.length - seal_.checked >= kLeastChecksumBytes) UpdateChecksum();
  }

  void Finish();
  void Discard();  // Removes the file.

 private:
  static constexpr size_t kLongestEvent = 48;  // With its padding.
  // A shorter run takes several times longer for each byte.
  static constexpr int kLeastChecksumBytes = 96;

  Writer(std::string path, FileDescriptor file) : path_(std::move(path)), file_(std::move(file)) {}

  static uint64_t Zigzag(int64_t value) {
    return static_cast<uint64_t>(value) << 1 ^ static_cast<uint64_t>(value >> 63);
  }
  static std::byte* Put(std::byte* at, uint64_t rest) {
    for (; rest >= 0x80; rest >>= 7) *at++ = static_cast<std::byte>(rest | 0x80);
    *at++ = static_cast<std::byte>(rest);
    return at;
  }
  // Most fields take a byte. Once all that are left do, they go in one store, padded with zeros.
  template <class... Rest>
  [[gnu::always_inline]] static std::byte* PutAll(std::byte* at, uint64_t first, Rest... rest) {
    if constexpr (sizeof...(rest) == 0) {
      return Put(at, first);
    } else {
      if ((first | ... | rest) >= 0x80) return PutAll(Put(at, first), rest...);
      int shift = 0;
      ((first |= rest << (shift += 8)), ...);
      std::memcpy(at, &first, sizeof first);
      return at + 1 + sizeof...(rest);
    }
  }

  size_t room() const { return kBlockCapacity - seal_.length; }
  std::byte* events() const { return block_ + sizeof(Seal); }
  std::byte* tail() const { return events() + seal_.length; }

  void Commit(std::byte* block, Seal seal, const std::byte* end) {
    seal.length = static_cast<uint16_t>(end - block - sizeof(Seal));
    seal_ = seal;
    std::atomic_ref(*reinterpret_cast<uint64_t*>(block))
        .store(std::bit_cast<uint64_t>(seal), std::memory_order_release);
  }

  void UpdateChecksum();
  void OpenNextBlock();
  absl::Status OpenBlock(size_t number);
  absl::Status MapWindow(size_t offset);

  std::byte* block_ = nullptr;
  Seal seal_;
  size_t number_ = 0;
  std::byte* window_ = nullptr;
  std::string path_;
  FileDescriptor file_;
};

}  // namespace tutti::core::replay
