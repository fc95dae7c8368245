// A profile or a comparison as a page with plots.
#pragma once

#include <string>

#include "diagnostics/profile/profile.h"

namespace tutti::core {

std::string FormatProfileHtml(const Profile& profile);

}  // namespace tutti::core
