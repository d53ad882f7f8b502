#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace lamina {

// Runs numbered pieces of work on several threads, the caller's among them.
//
// Each thread starts on its own run of consecutive pieces, so that it streams through memory, and then takes pieces
// from the far end of the others' runs. The caller waits for pieces, never for threads: one that is slow, asleep or
// without a core holds up nobody.
class ThreadPool {
 public:
  // Each new thread first calls `start` with its number, which must not throw. The caller is number 0.
  explicit ThreadPool(size_t threads, const std::function<void(size_t)>& start = [](size_t) {});
  ~ThreadPool();

  size_t size() const { return shares_.size(); }

  // Calls work(piece, thread) once for each piece, and then throws the first exception of those calls, if any.
  template <typename Work>
  void for_each(size_t pieces, const Work& work) {
    if (pieces == 1) return work(size_t{0}, size_t{0});
    run(pieces, &work,
        [](const void* erased, size_t piece, size_t thread) { (*static_cast<const Work*>(erased))(piece, thread); });
  }

 private:
  using Call = void (*)(const void* work, size_t piece, size_t thread);

  // The pieces from the low half to the high half of `range` are not yet taken.
  struct alignas(64) Share {
    std::atomic<uint64_t> range = 0;
  };

  void run(size_t pieces, const void* work, Call call);
  void take_pieces(size_t thread);
  size_t drain(size_t owner, size_t thread);
  void serve(size_t thread);
  void stop();

  // A bit for each of 64 shares, set while it has pieces. Were each thread to look at each share, a round would move
  // the square of their number in cache lines.
  struct alignas(64) OpenShares {
    std::atomic<uint64_t> bits = 0;
  };

  std::vector<Share> shares_;
  std::vector<OpenShares> open_;
  // Read only by a thread that holds a piece, so they cannot change meanwhile.
  const void* work_ = nullptr;
  Call call_ = nullptr;

  alignas(64) std::atomic<uint32_t> round_ = 0;
  std::atomic<bool> stopping_ = false;
  alignas(64) std::atomic<size_t> unfinished_ = 0;

  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  std::vector<std::jthread> workers_;
};

}  // namespace lamina
