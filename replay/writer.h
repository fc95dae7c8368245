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
#include "replay/event_cache.h"
#include "replay/format.h"

namespace tutti::core::replay {

class Writer {
 public:
  // Makes the folder if need be, and refuses to replace a log.
  static absl::StatusOr<Writer> Create(const std::string& folder, Header header);

  // Both stop the process if the disk is full.
  template <class T>
  void Append(const T& event) {
    if (TryRepeat(event)) return;
    cache_.Note(event);
    if (room() < kLongestEvent) OpenNextBlock();
    Commit(std::apply(
        [&](auto... fields) {
          return PutAll(tail_, Zigzag(kKindOf<T>), Zigzag(static_cast<int64_t>(fields))...);
        },
        FieldsOf(event)));
  }
  void AppendData(const Convertor& data);

  // Append, if one byte will do. All loads come first, since a processor may hold a load back until
  // it knows where the stores before it go.
  template <class T>
  [[gnu::always_inline]] bool TryRepeat(const T& event) {
    std::byte* const at = tail_;
    const size_t kind = cache_.KindFor(event);
    if (kind == EventCache::kNone || at >= repeats_end_) return false;
    cache_.NoteRepeat(event);
    tail_ = at + 1;
    *at = static_cast<std::byte>(Zigzag(static_cast<int64_t>(kind)));
    const size_t offset = reinterpret_cast<uintptr_t>(at) % kBlockBytes;
    std::atomic_ref(reinterpret_cast<BlockHeader*>(at - offset)->length)
        .store(static_cast<uint16_t>(offset + 1 - sizeof(BlockHeader)), std::memory_order_release);
    return true;
  }

  void Finish();
  void Discard();  // Removes the file.

 private:
  struct Unmap {
    void operator()(std::byte* window) const;
  };

  static constexpr size_t kLongestEvent = 48;  // With its padding.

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

  size_t room() const { return block_ + kBlockBytes - tail_; }
  std::byte* events() const { return block_ + sizeof(BlockHeader); }

  void Commit(std::byte* end);
  void UpdateChecksum();
  void StoreSeal();
  void OpenNextBlock();
  absl::Status OpenBlock(size_t number);
  absl::Status MapWindow(size_t offset);

  std::byte* tail_ = nullptr;
  std::byte* repeats_end_ = nullptr;  // From here on, the seal needs more than a new length.
  EventCache cache_;
  std::byte* block_ = nullptr;
  std::byte* checked_end_ = nullptr;
  uint32_t checksum_ = 0;
  size_t number_ = 0;
  std::unique_ptr<std::byte, Unmap> window_;
  std::string path_;
  FileDescriptor file_;
};

}  // namespace tutti::core::replay
