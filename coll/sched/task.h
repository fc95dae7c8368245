// A schedule is a coroutine. Between two of its awaits lies one step, and what it awaits are the
// next step's dependencies: transfers, sub-requests and other tasks.
#pragma once

#include <coroutine>
#include <cstring>
#include <new>
#include <utility>

#include "coll/sched/scheduler.h"
#include "request/request.h"

namespace tutti::core {

// Runs from its call to its first unmet dependency. The coroutine's first parameter (or its object)
// must have a scheduler(), whose pool holds the frame.
class [[nodiscard]] Task {
 public:
  struct promise_type {
    template <class Owner, class... Others>
    [[gnu::always_inline]] static void* operator new(size_t size, Owner& owner, Others&...) {
      BlockPool* pool = &owner.scheduler().blocks();
      std::byte* frame = pool->Take(size + sizeof(void*));
      std::memcpy(frame + size, static_cast<void*>(&pool), sizeof(void*));
      return frame;
    }
    [[gnu::always_inline]] static void operator delete(void* frame, size_t size) {
      BlockPool* pool = nullptr;
      std::memcpy(static_cast<void*>(&pool), static_cast<std::byte*>(frame) + size, sizeof(void*));
      pool->Return(static_cast<std::byte*>(frame), size + sizeof(void*));
    }

    // A task that never waited stays suspended here, and its Task frees the frame.
    struct End : std::suspend_always {
      bool await_ready() const noexcept {
        if (listener != nullptr) listener->OnDone();
        return listener != nullptr;
      }
      Listener* listener;
    };

    Task get_return_object() {
      return Task(std::coroutine_handle<promise_type>::from_promise(*this));
    }
    static std::suspend_never initial_suspend() noexcept { return {}; }
    End final_suspend() const noexcept { return {{}, unwound ? nullptr : listener}; }
    static void return_void() noexcept {}
    // Transfers may still refer to the frame, so such a task never counts as done, and is never
    // freed.
    void unhandled_exception() noexcept {
      try {
        throw;
      } catch (const std::bad_alloc&) {
        unwound = true;
        scheduler.NoteOutOfMemory();
      }
    }

    Scheduler& scheduler;
    Listener* listener = nullptr;
    bool unwound = false;

    template <class Owner, class... Others>
    explicit promise_type(Owner& owner, Others&...) : scheduler(owner.scheduler()) {}
  };

  Task() = default;  // Has nothing to do.
  Task(Task&& other) noexcept : coroutine_(std::exchange(other.coroutine_, nullptr)) {}
  Task& operator=(Task&&) = delete;
  ~Task() {
    if (coroutine_) coroutine_.destroy();
  }

  bool done() const { return !coroutine_ || (coroutine_.done() && !coroutine_.promise().unwound); }

  // Lets a task that is not done run on by itself.
  void Detach(Listener& listener) {
    std::exchange(coroutine_, nullptr).promise().listener = &listener;
  }

  // Lets it run on with nobody waiting for it.
  void Forget() && {
    static struct Nobody final : Listener {
      void OnDone() override {}
    } nobody;
    if (!done()) Detach(nobody);
  }

  auto operator co_await() &&;

 private:
  explicit Task(std::coroutine_handle<promise_type> coroutine) : coroutine_(coroutine) {}

  std::coroutine_handle<promise_type> coroutine_;
};

// Counts the dependencies of a step. `co_await step` goes on when all have ended, after which it
// can be used again. It must be awaited before it goes out of scope.
class Step final : public Listener, private Resumable {
 public:
  explicit Step(Scheduler& scheduler) : scheduler_(scheduler) {}

  // One more call of OnDone is due.
  void Expect() { ++unmet_; }

  void OnDone() override {
    if (--unmet_ == resume_at_) {
      resume_at_ = kNotWaiting;
      scheduler_.MakeReady(*this);
    }
  }

  void Include(Task task) {
    if (task.done()) return;
    Expect();
    task.Detach(*this);
  }

  bool met() const { return unmet_ == 0; }

  // `co_await step.AtMost(n)` goes on when no more than n are left, which makes a sliding window.
  auto AtMost(int left) {
    struct Awaiter : std::suspend_always {
      bool await_ready() const { return step.unmet_ <= left; }
      void await_suspend(std::coroutine_handle<> waiter) const {
        step.coroutine = waiter;
        step.resume_at_ = left;
      }
      Step& step;
      int left;
    };
    return Awaiter{{}, *this, left};
  }

  auto operator co_await() { return AtMost(0); }

 private:
  static constexpr int kNotWaiting = -1;

  Scheduler& scheduler_;
  int unmet_ = 0;
  int resume_at_ = kNotWaiting;
};

inline auto Task::operator co_await() && {
  struct Awaiter final : Listener, Resumable {
    explicit Awaiter(Task& awaited) : task(awaited) {}
    bool await_ready() const { return task.done(); }
    void await_suspend(std::coroutine_handle<promise_type> waiter) {
      coroutine = waiter;
      scheduler = &waiter.promise().scheduler;
      task.Detach(*this);
    }
    void await_resume() const {}
    void OnDone() override { scheduler->MakeReady(*this); }

    Task& task;
    Scheduler* scheduler = nullptr;
  };
  return Awaiter(*this);
}

// `co_await Defer()` leaves the rest to the next pass of progress. It keeps bulk work out of a
// start call, and lets the transports go first.
class Defer : public std::suspend_always, private Resumable {
 public:
  explicit Defer(bool wanted = true) : wanted_(wanted) {}

  bool await_ready() const { return !wanted_; }
  void await_suspend(std::coroutine_handle<Task::promise_type> waiter) {
    coroutine = waiter;
    waiter.promise().scheduler.MakeReady(*this);
  }

 private:
  bool wanted_;
};

// `co_await OnApplicationThread(function)` runs the user's code as an ApplicationJob.
template <class Function>
class OnApplicationThread final : public std::suspend_always, ApplicationJob, Resumable {
 public:
  explicit OnApplicationThread(Function& function) : function_(function) {}

  void await_suspend(std::coroutine_handle<Task::promise_type> waiter) {
    coroutine = waiter;
    scheduler_ = &waiter.promise().scheduler;
    scheduler_->Enqueue(*this);
  }

 private:
  void Run() override { function_(); }
  void AfterRun() override { scheduler_->MakeReady(*this); }

  Function& function_;
  Scheduler* scheduler_ = nullptr;
};

}  // namespace tutti::core
