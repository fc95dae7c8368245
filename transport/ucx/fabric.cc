#include "transport/ucx/fabric.h"

#include "absl/strings/str_cat.h"
#include "base/error.h"
#include "base/path_pattern.h"
#include "transport/ucx/user_config.h"

namespace tutti::core {
namespace {

enum Field : uint8_t { kTcpAlone, kRdma, kMissesFasterDevice, kTcpSegment };

}  // namespace

std::string Fabric::Encode() const {
  return std::string{tcp_alone(), suits_rdma(), misses_faster_device} + tcp_segment;
}

absl::StatusOr<JobFabric> AgreeOnFabric(std::span<const std::string> encoded) {
  JobFabric job;
  for (size_t rank = 0; rank < encoded.size(); ++rank) {
    const std::string& fabric = encoded[rank];
    if (fabric.size() < kTcpSegment ||
        fabric.substr(kTcpSegment) != encoded[0].substr(kTcpSegment)) {
      return Error(Fault::kSystem,
                   absl::StrCat("ranks 0 and ", rank, " differ in UCX_TCP_RX_SEG_SIZE"));
    }
    job.tcp_alone &= fabric[kTcpAlone] != 0;
    job.rdma &= fabric[kRdma] != 0;
    job.misses_faster_device |= fabric[kMissesFasterDevice] != 0;
  }
  return job;
}

bool HasFabricUnknownToUcx() { return AnyPathMatches("/dev/{cxi[0-9],hfi1,ipath}*"); }

bool HasUnclaimedVerbsDevice() {
  return !IsSetByUser("TLS") && !IsSetByUser("NET_DEVICES") &&
         AnyPathMatches("/dev/infiniband/uverbs*");
}

}  // namespace tutti::core
