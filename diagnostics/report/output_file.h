#pragma once

#include <string>

#include "absl/status/status.h"

namespace tutti::core {

// A pipe or a device, which is written to and not replaced.
bool IsStream(const std::string& path);

// Whether WriteFile is likely to work. Leaves the file as it is, or absent.
absl::Status CheckWritable(const std::string& path);

// A regular file is replaced in one step, so a full disk leaves the old one intact.
absl::Status WriteFile(const std::string& path, const std::string& text);

bool IsSameFile(const std::string& one, const std::string& other);

// Replaces {job}, {program}, {host} and {pid}, so that many jobs can share one setting.
std::string FillPlaceholders(const std::string& path);

// Empty stays empty.
std::string AbsolutePath(const std::string& path);

}  // namespace tutti::core
