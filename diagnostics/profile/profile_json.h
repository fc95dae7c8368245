// A profile as JSON, which docs/profile.md describes.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "absl/status/statusor.h"
#include "diagnostics/profile/profile.h"

namespace tutti::core {

std::string FormatProfileJson(const Profile& profile);
absl::StatusOr<Profile> ReadProfile(const std::string& path);

bool IsProfile(const nlohmann::ordered_json& document);
Profile ProfileFrom(const nlohmann::ordered_json& document);  // Throws; see report/json.h.

}  // namespace tutti::core
