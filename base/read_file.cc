#include "base/read_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>

#include "base/error.h"
#include "base/file_descriptor.h"

namespace tutti::core {

absl::StatusOr<std::string> ReadSmallFile(const std::string& path) {
  constexpr size_t kMaxBytes = size_t{16} << 20;
  const std::string action = "cannot read " + path;
  // Opening a pipe by mistake must not block.
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat about{};
  if (!file || fstat(file.get(), &about) != 0) return ErrnoError(action);
  if (!S_ISREG(about.st_mode)) return Error(Fault::kSetting, path + " is not a regular file");
  std::string text;
  std::array<char, 4096> piece;
  while (text.size() <= kMaxBytes) {
    const ssize_t length = read(file.get(), piece.data(), piece.size());
    if (length < 0) return ErrnoError(action);
    if (length == 0) return text;
    text.append(piece.data(), length);
  }
  return Error(Fault::kLimit, path + " is larger than the limit of 16 MiB");
}

}  // namespace tutti::core
