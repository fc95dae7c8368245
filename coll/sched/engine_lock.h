// The engine's lock. It is biased: the application pays two plain stores and a load, and the
// progress thread pays for both with membarrier(2).
//
// Ordering, on any architecture: each side stores its own flag and then loads the other's, so one
// of them must see the other provided that neither load passes its store. The progress thread
// has a real barrier there, and membarrier forces one into the application's thread at whatever
// point it has reached. Flags are cleared with release and read with acquire, which hands over the
// engine's state.
#pragma once

#include <atomic>
#include <cassert>
#include <mutex>

namespace tutti::core {

enum class Threading : bool {
  kSerialized,  // One application thread at a time.
  kMultiple,
};

class EngineLock {
 public:
  explicit EngineLock(Threading threading) : threaded_(threading == Threading::kMultiple) {}

  void Enter() {
    if (threaded()) [[unlikely]] {
      return EnterThreaded();
    }
    assert(!claimed_by_application());  // The lock is not recursive.
    application_inside_.store(true, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (background_inside_.load(std::memory_order_acquire)) [[unlikely]] {
      AwaitBackground();
    }
  }

  void Leave() {
    assert(claimed_by_application());
    application_inside_.store(false, std::memory_order_release);
    if (threaded()) [[unlikely]] {
      mutex_.unlock();
    }
  }

  // For assertions: some thread is inside.
  bool held() const { return application_inside_.load() || background_inside_.load(); }

  bool threaded() const { return threaded_.load(std::memory_order_relaxed); }
  // Turns to Threading::kMultiple. Called inside, before any further thread comes.
  void AdmitThreads() {
    if (threaded()) return;
    mutex_.lock();
    threaded_ = true;
  }
  // Other application threads are waiting to enter.
  bool contended() const { return contenders_.load(std::memory_order_relaxed) != 0; }

  // Called once, with nobody inside, before the progress thread starts.
  void AdmitBackground();
  bool TryEnterFromBackground();
  void LeaveFromBackground() { background_inside_.store(false, std::memory_order_release); }
  // The application is inside, or waits for the progress thread to leave.
  bool claimed_by_application() const {
    return application_inside_.load(std::memory_order_relaxed);
  }

 private:
  void EnterThreaded();
  void AwaitBackground() const;

  std::atomic<bool> application_inside_ = false;
  std::atomic<bool> background_inside_ = false;
  // Also where the kernel refuses membarrier: this mode has real barriers.
  std::atomic<bool> threaded_;
  std::atomic<int> contenders_ = 0;
  std::mutex mutex_;
};

}  // namespace tutti::core
