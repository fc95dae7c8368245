#include "replay/writer.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>

#include "base/error.h"
#include "base/file_limit.h"
#include "base/populate.h"
#include "replay/stop.h"

namespace tutti::core::replay {
namespace {

constexpr size_t kWindowBytes = 256 << 10;
// A shorter run takes several times longer for each byte.
constexpr ptrdiff_t kMinChecksumBytes = 128;

}  // namespace

absl::StatusOr<Writer> Writer::Create(const std::string& folder, Header header) {
  std::error_code ignored;  // The next call names the cause.
  const std::filesystem::path parent = std::filesystem::path(folder + "/..").lexically_normal();
  std::filesystem::create_directories(parent, ignored);
  if (mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
    return ErrnoError("cannot make the log folder " + folder);
  }
  const std::string path = LogPath(folder, header.rank);
  FileDescriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file && errno == EEXIST) {
    return Error(Fault::kSetting, path + " exists; remove that log, or record into another folder");
  }
  if (!file) return ErrnoError("cannot create " + path);
  Writer writer(path, std::move(file));
  absl::Status status = writer.OpenBlock(0);
  if (status.ok()) {
    header.checksum = ChecksumOf(header);
    std::memcpy(writer.block_, &header, sizeof(header));
    status = writer.OpenBlock(1);
  }
  if (status.ok()) return writer;
  writer.Discard();
  return status;
}

void Writer::Unmap::operator()(std::byte* window) const { munmap(window, kWindowBytes); }

void Writer::AppendData(const Convertor& data) {
  constexpr size_t kLongestPrefix = 3;
  for (size_t position = 0; position < data.size();) {
    if (room() < kLongestEvent) OpenNextBlock();
    const size_t bytes = std::min(data.size() - position, room() - kLongestPrefix);
    std::byte* start = Put(Put(tail_, Zigzag(kKindOf<Data>)), Zigzag(static_cast<int64_t>(bytes)));
    data.Pack(position, {start, bytes});
    Commit(start + bytes);
    position += bytes;
  }
}

void Writer::Commit(std::byte* end) {
  tail_ = end;
  if (tail_ - checked_end_ >= kMinChecksumBytes) return UpdateChecksum();
  StoreSeal();
}

void Writer::UpdateChecksum() {
  checksum_ = ExtendChecksum(checksum_, {checked_end_, tail_});
  checked_end_ = tail_;
  StoreSeal();
}

void Writer::StoreSeal() {
  const BlockHeader seal = {static_cast<uint16_t>(tail_ - events()),
                            static_cast<uint16_t>(checked_end_ - events()), checksum_};
  repeats_end_ = checked_end_ + std::min(kMinChecksumBytes, block_ + kBlockBytes - checked_end_);
  std::atomic_ref(*reinterpret_cast<uint64_t*>(block_))
      .store(std::bit_cast<uint64_t>(seal), std::memory_order_release);
}

// The end has a block of its own, so that damage to the events never passes for a torn tail.
void Writer::Finish() {
  if (tail_ != events()) OpenNextBlock();
  Append(End{});
  UpdateChecksum();
  const auto bytes = static_cast<off_t>((number_ + 1) * kBlockBytes - room());
  if (ftruncate(file_.get(), bytes) != 0 || fdatasync(file_.get()) != 0) {
    Stop(MessageOf(ErrnoError("cannot finish " + path_)));
  }
}

void Writer::Discard() { unlink(path_.c_str()); }

void Writer::OpenNextBlock() {
  UpdateChecksum();
  if (const absl::Status status = OpenBlock(number_ + 1); !status.ok()) {
    Stop(MessageOf(status) + "; the run ends here, and can be replayed up to here");
  }
}

absl::Status Writer::OpenBlock(size_t number) {
  const size_t offset = number * kBlockBytes;
  if (offset % kWindowBytes == 0) {
    if (absl::Status status = MapWindow(offset); !status.ok()) return status;
  }
  block_ = window_.get() + offset % kWindowBytes;
  number_ = number;
  tail_ = checked_end_ = repeats_end_ = events();
  checksum_ = static_cast<uint32_t>(number);
  return absl::OkStatus();
}

// The space is reserved first: a store into a hole on a full disk would raise SIGBUS.
absl::Status Writer::MapWindow(size_t offset) {
  const auto position = static_cast<off_t>(offset);
  const bool allowed = offset + kWindowBytes <= MaxFileBytes();
  do {
    errno = allowed ? posix_fallocate(file_.get(), position, kWindowBytes) : EFBIG;
  } while (errno == EINTR);
  if (errno != 0) return ErrnoError("cannot extend " + path_);
  // The kernel makes pages for a write in bulk, at a third of the cost of faulting them in. If it
  // fails, the faults do the same.
  static std::array<std::byte, kWindowBytes>
      zeros;  // Not constant, which would put it in the binary.
  [[maybe_unused]] const ssize_t written =
      pwrite(file_.get(), zeros.data(), zeros.size(), position);
  void* window =
      mmap(nullptr, kWindowBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), position);
  if (window == MAP_FAILED) return ErrnoError("cannot map " + path_);
  window_.reset(static_cast<std::byte*>(window));
  Populate(window, kWindowBytes);  // Cheaper than a fault for each page.
  return absl::OkStatus();
}

}  // namespace tutti::core::replay
