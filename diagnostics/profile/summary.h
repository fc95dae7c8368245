// A profile or a comparison, worded for people.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "diagnostics/profile/profile.h"
#include "diagnostics/report/columns.h"

namespace tutti::core {

// The figures that matter most come first in each.
using CallRow = std::pair<ProfileKey, CallTally>;
using ComparedRow = std::pair<CallKind, ComparisonTally>;
std::vector<CallRow> CallsByTime(const Profile& profile);
std::vector<ComparedRow> ComparedByGain(const Profile& profile);

std::string Heading(const Profile& profile);        // "profile of lmp: 8 ranks on 2 hosts, 12.1 s"
std::string Circumstances(const Profile& profile);  // The libraries and the date.
std::string LabelOf(const CallKind& kind);          // "iallreduce, up to 8 B"
std::vector<Column> ColumnsOf(const Profile& profile, size_t max_rows);
// What it all comes to, in a few sentences.
std::vector<std::string> Conclusions(const Profile& profile);

std::string FormatProfileText(const Profile& profile);

}  // namespace tutti::core
