// The modelled machine: hosts near to an AMD EPYC, on a fabric near to InfiniBand.
//
// The parts of the model are compiled to use no vector or floating-point register, because those
// hold the state of the program that is being stepped. For the same reason they call the C library
// only through WithVectorsSaved.
#pragma once

#include <cstdint>

namespace tutti::model {

using Picos = int64_t;
inline constexpr Picos kNs = 1000;

// A core.
inline constexpr Picos kInstruction = 95;
inline constexpr Picos kVectorByte = 7;
inline constexpr Picos kPause = 18 * kNs;
inline constexpr Picos kMisprediction = 5 * kNs;
inline constexpr Picos kFence = 4 * kNs;
inline constexpr Picos kTimeStamp = 10 * kNs;
inline constexpr Picos kStringStart = 8 * kNs;
inline constexpr int kWindow = 256;  // Instructions in flight.
inline constexpr int kMissesInFlight = 24;
inline constexpr int kStoresInFlight = 64;

// From a core under the same cache, from elsewhere in the package or memory, from another package.
enum Distance : uint8_t { kNear, kFar, kRemote };
// A line's way. A flag takes two: one to own the line, and one to read it.
inline constexpr Picos kWay[] = {18 * kNs, 85 * kNs, 170 * kNs};
inline constexpr Picos kNextReader = 6 * kNs;
inline constexpr Picos kCacheLinkByte = 20;
inline constexpr Picos kPackageLinkByte = 10;

// The kernel.
inline constexpr Picos kSystemCall = 200 * kNs;
inline constexpr Picos kMemoryCall = 1500 * kNs;  // One that maps pages, or copies from a peer.
inline constexpr Picos kKernelCopyByte[] = {35, 60, 100};
inline constexpr Picos kUnmappedPage = 250 * kNs;
inline constexpr Picos kSleep = 50'000 * kNs;

// The fabric. Its sockets stand for a network card that programs drive without the kernel.
inline constexpr Picos kLatency = 1500 * kNs;
inline constexpr Picos kFabricByte = 50;
inline constexpr Picos kMessage = 100 * kNs;
inline constexpr Picos kPost = 80 * kNs;
inline constexpr Picos kPoll = 15 * kNs;
inline constexpr int64_t kFrameBytes = 4096;

inline constexpr int kMaxRanks = 256;
inline constexpr int kMaxCores = 128;
inline constexpr int kMaxHosts = 64;

// Ranks fill the hosts, and their cores, in order.
struct Place {
  int rank;
  int ranks;
  int cores;  // Of a host.
  int cores_per_cache;
  int cores_per_package;

  int host() const { return rank / cores; }
  int core() const { return rank % cores; }
};

inline Place me;
inline Picos now;  // This rank's clock.

}  // namespace tutti::model
