#include "base/thread_pool.h"

#include <optional>
#include <utility>

#include "base/arithmetic.h"

namespace lamina {
namespace {

// Spins for some microseconds, and then offers its core at each try, in case threads outnumber cores.
class Backoff {
 public:
  void pause() {
    if (++tries_ > kSpins) return std::this_thread::yield();
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
  }

  // After a few milliseconds: longer than the gap between two steps, and a sleeper takes about 50 µs to wake.
  bool is_tired() const { return tries_ > kSpins + kYields; }

 private:
  static constexpr int kSpins = 256;
  static constexpr int kYields = 8192;
  int64_t tries_ = 0;
};

constexpr uint64_t range_of(uint64_t first, uint64_t end) { return first | end << 32; }

struct Taken {
  size_t piece;
  bool is_last;
};

std::optional<Taken> take(std::atomic<uint64_t>& range, bool from_front) {
  uint64_t seen = range.load();
  while (true) {
    const uint64_t first = seen & 0xFFFFFFFF;
    const uint64_t end = seen >> 32;
    if (first == end) return std::nullopt;
    if (range.compare_exchange_weak(seen, from_front ? range_of(first + 1, end) : range_of(first, end - 1))) {
      return Taken{from_front ? first : end - 1, first + 1 == end};
    }
  }
}

}  // namespace

ThreadPool::ThreadPool(size_t threads, const std::function<void(size_t)>& start)
    : shares_(threads), open_(divide_up(threads, 64)) {
  try {
    for (size_t thread = 1; thread < threads; ++thread) {
      workers_.emplace_back([this, thread, start] {
        start(thread);
        serve(thread);
      });
    }
  } catch (...) {
    stop();
    throw;
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::stop() {
  stopping_ = true;
  ++round_;
  round_.notify_all();
}

void ThreadPool::run(size_t pieces, const void* work, Call call) {
  if (pieces == 0) return;
  work_ = work;
  call_ = call;
  unfinished_ = pieces;
  const auto first_of = [&](size_t thread) { return divide_up(pieces * thread, size()); };
  // A thread that is late for the last round may take a piece as soon as its range is stored, so the bits come first.
  for (size_t word = 0; word < open_.size(); ++word) {
    uint64_t bits = 0;
    for (size_t thread = 64 * word; thread < std::min(size(), 64 * (word + 1)); ++thread) {
      if (first_of(thread) != first_of(thread + 1)) bits |= uint64_t{1} << thread % 64;
    }
    open_[word].bits.store(bits, std::memory_order_release);
  }
  for (size_t thread = 0; thread < size(); ++thread) {
    shares_[thread].range.store(range_of(first_of(thread), first_of(thread + 1)), std::memory_order_release);
  }
  ++round_;
  round_.notify_all();
  take_pieces(0);
  for (Backoff backoff; unfinished_ != 0;) backoff.pause();
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

// Its next neighbours come first, since their weights mostly lie on the same memory node.
void ThreadPool::take_pieces(size_t thread) {
  size_t done = drain(thread, thread);
  for (size_t distance = 1; distance < size(); ++distance) {
    const size_t owner = (thread + distance) % size();
    if ((open_[owner / 64].bits >> owner % 64 & 1) != 0) done += drain(owner, thread);
  }
  if (done != 0) unfinished_ -= done;
}

size_t ThreadPool::drain(size_t owner, size_t thread) {
  size_t done = 0;
  for (; const auto taken = take(shares_[owner].range, owner == thread); ++done) {
    if (taken->is_last) open_[owner / 64].bits &= ~(uint64_t{1} << owner % 64);
    try {
      call_(work_, taken->piece, thread);
    } catch (...) {
      const std::lock_guard lock(failure_mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
  }
  return done;
}

void ThreadPool::serve(size_t thread) {
  for (uint32_t served = 0; !stopping_;) {
    for (Backoff backoff; round_ == served;) {
      backoff.is_tired() ? round_.wait(served) : backoff.pause();
    }
    served = round_;
    take_pieces(thread);
  }
}

}  // namespace lamina
