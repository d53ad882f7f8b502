#include "text/grammar/matching/automaton.h"

#include <array>
#include <map>

namespace lamina::grammar {

using Op = Network::Op;

Automaton::Automaton(const Network& network) : network_(network) {
  std::vector<Thread> none;
  intern_state(none);  // kDead
  frames_.intern({});  // kBottom
}

Automaton::State Automaton::start() {
  std::vector<Thread> threads{{network_.start, 0, kBottom}};
  return intern_state(threads);
}

size_t Automaton::bytes() const {
  return states_.bytes() + frames_.bytes() + table_.size() * sizeof(State) + expansions_.size() * sizeof(Expansion) +
         token_thread_count_ * sizeof(Thread);
}

Automaton::State Automaton::intern_state(std::vector<Thread>& threads) {
  budget_.spend(4 * threads.size());
  sort_unique(threads);
  key_.clear();
  for (const Thread& thread : threads) key_.insert(key_.end(), {thread.address, thread.count, thread.frame});
  const State state = states_.intern(key_);
  expansions_.resize(states_.size());
  return state;
}

uint32_t Automaton::intern_frame(uint32_t callee, std::vector<Caller>& callers) {
  budget_.spend(4 * callers.size());
  sort_unique(callers);
  key_.assign(1, callee);
  for (const auto& [awaited, resume] : callers) {
    key_.insert(key_.end(), {awaited, resume.address, resume.count, resume.frame});
  }
  return frames_.intern(key_);
}

std::vector<Automaton::Thread> Automaton::threads_of(State state) const {
  const Interner::Key key = states_[state];
  std::vector<Thread> threads(key.size() / 3);
  for (size_t i = 0; i < threads.size(); ++i) threads[i] = {key[3 * i], key[3 * i + 1], key[3 * i + 2]};
  return threads;
}

std::vector<Automaton::Caller> Automaton::callers_of(uint32_t frame) const {
  const Interner::Key key = frames_[frame];
  std::vector<Caller> callers(key.size() / 4);
  for (size_t i = 0; i < callers.size(); ++i) {
    callers[i] = {key[4 * i + 1], {key[4 * i + 2], key[4 * i + 3], key[4 * i + 4]}};
  }
  return callers;
}

void Automaton::spawn(const Thread& thread) {
  budget_.spend(2);
  threads_.intern(std::array{thread.address, thread.count, thread.frame});
}

void Automaton::call(const Thread& thread) {
  const Network::Instruction& instruction = network_.instructions[thread.address];
  const Thread onward{instruction.next, 0, thread.frame};
  if (thread.count >= instruction.low) spawn(onward);

  // With no upper bound, all counts that reach the lower one are alike.
  const uint32_t count = std::min(thread.count + 1, instruction.high == kUnbounded ? instruction.low : kUnbounded);
  const uint32_t callee = callees_.intern(std::array{instruction.callee});
  callers_.push_back({callee, count == instruction.high ? onward : Thread{thread.address, count, thread.frame}});
  spawn({instruction.callee, 0, kOpen | callee});
}

void Automaton::resume_callers(uint32_t frame) {
  const uint32_t returning = frames_[frame][0];
  std::vector<Caller> callers = callers_of(frame);
  budget_.spend(callers.size());
  for (auto [callee, resume] : std::vector(callers)) {
    if (callee != returning) continue;
    if ((resume.frame & kOpen) != 0) resume.frame = intern_frame(resume.frame & ~kOpen, callers);
    spawn(resume);
  }
}

// Runs the state's threads until each waits for input, in `readers_`. Says whether one of them completed the text.
bool Automaton::run_until_reading(State state) {
  threads_.clear();
  callees_.clear();
  callers_.clear();
  readers_.clear();
  bool is_complete = false;
  for (const Thread& thread : threads_of(state)) spawn(thread);
  for (uint32_t i = 0; i < threads_.size(); ++i) {
    const Thread thread{threads_[i][0], threads_[i][1], threads_[i][2]};
    const Network::Instruction& instruction = network_.instructions[thread.address];
    switch (instruction.op) {
      case Op::kReturn:
        // A callee that has read nothing resumes nobody: its callers went on without it, as their `low` is 0.
        is_complete |= thread.frame == kBottom;
        if (thread.frame != kBottom && (thread.frame & kOpen) == 0) resume_callers(thread.frame);
        break;
      case Op::kFork:
        for (uint32_t b = instruction.low; b < instruction.high; ++b) spawn({network_.branches[b], 0, thread.frame});
        break;
      case Op::kJump: spawn({instruction.next, 0, thread.frame}); break;
      case Op::kCall: call(thread); break;
      default: readers_.push_back(thread);
    }
  }
  return is_complete;
}

// Numbers the frames that began here, each after the frames of its callers. Left recursion allows no such order, so the
// frames that remain all hold the same callers, which name each other by their callee's address.
void Automaton::close_frames() {
  std::sort(callers_.begin(), callers_.end());
  std::vector<uint32_t> numbers(callees_.size(), kOpen);
  const auto is_open = [&](uint32_t frame) { return (frame & kOpen) != 0 && numbers[frame & ~kOpen] == kOpen; };
  const auto number = [&](uint32_t frame) {
    if ((frame & kOpen) == 0) return frame;
    return is_open(frame) ? kOpen | callees_[frame & ~kOpen][0] : numbers[frame & ~kOpen];
  };
  const auto settle = [&](Caller caller) {
    caller.callee = callees_[caller.callee][0];
    caller.resume.frame = number(caller.resume.frame);
    return caller;
  };

  std::vector<Caller> group;
  for (size_t before = 0; before != callers_.size();) {
    before = callers_.size();
    budget_.spend(before);
    for (auto first = callers_.begin(), last = first; first != callers_.end(); first = last) {
      last = std::find_if(first, callers_.end(), [&](const Caller& caller) { return caller.callee != first->callee; });
      if (std::any_of(first, last, [&](const Caller& caller) { return is_open(caller.resume.frame); })) continue;
      group.clear();
      std::transform(first, last, std::back_inserter(group), settle);
      numbers[first->callee] = intern_frame(group[0].callee, group);
    }
    std::erase_if(callers_, [&](const Caller& caller) { return numbers[caller.callee] != kOpen; });
  }

  std::transform(callers_.begin(), callers_.end(), callers_.begin(), settle);
  for (Thread& reader : readers_) {
    if (is_open(reader.frame)) numbers[reader.frame & ~kOpen] = intern_frame(number(reader.frame) & ~kOpen, callers_);
    reader.frame = number(reader.frame);
  }
}

// Between two edges of the readers' ranges, all bytes lead to the same state.
size_t Automaton::add_row() {
  std::array<State, 256> row{};
  budget_.spend(row.size());
  std::vector<uint32_t> edges;
  for (const Thread& reader : readers_) {
    const Network::Instruction& instruction = network_.instructions[reader.address];
    edges.insert(edges.end(), {instruction.low, instruction.high + 1});
  }
  sort_unique(edges);
  std::vector<Thread> moved;
  for (size_t i = 0; i + 1 < edges.size(); ++i) {
    budget_.spend(readers_.size() / 4);
    moved.clear();
    for (const Thread& reader : readers_) {
      const Network::Instruction& instruction = network_.instructions[reader.address];
      if (instruction.low <= edges[i] && edges[i] <= instruction.high) {
        moved.push_back({instruction.next, 0, reader.frame});
      }
    }
    if (!moved.empty()) std::fill(row.begin() + edges[i], row.begin() + edges[i + 1], intern_state(moved));
  }
  table_.insert(table_.end(), row.begin(), row.end());
  return table_.size() - row.size();
}

void Automaton::expand(State state) {
  Expansion expansion{.is_complete = run_until_reading(state)};
  close_frames();
  const auto reads_token = [&](const Thread& reader) { return network_.instructions[reader.address].op != Op::kBytes; };
  std::copy_if(readers_.begin(), readers_.end(), std::back_inserter(expansion.token_threads), reads_token);
  std::erase_if(readers_, reads_token);
  expansion.row = add_row();
  token_thread_count_ += expansion.token_threads.size();
  expansions_[state] = std::move(expansion);
}

Automaton::State Automaton::after_terminal(State state, Token token, State also) {
  if (token_threads(state).empty()) return also;
  std::vector<Thread> moved = threads_of(also);
  for (const Thread& reader : token_threads(state)) {
    const Network::Instruction& instruction = network_.instructions[reader.address];
    const bool is_named = instruction.low == static_cast<uint32_t>(token);
    if (is_named == (instruction.op == Op::kToken)) moved.push_back({instruction.next, 0, reader.frame});
  }
  return intern_state(moved);
}

Automaton::State Automaton::adopt(const Automaton& other, State state) {
  std::vector<Thread> threads = other.threads_of(state);
  std::map<uint32_t, uint32_t> numbers;  // from the other's frames to ours
  std::vector<uint32_t> unread;
  const auto needs_number = [](uint32_t frame) { return frame != kBottom && (frame & kOpen) == 0; };
  const auto notice = [&](uint32_t frame) {
    if (needs_number(frame) && numbers.emplace(frame, 0).second) unread.push_back(frame);
  };
  const auto renumber = [&](Thread& thread) {
    if (needs_number(thread.frame)) thread.frame = numbers[thread.frame];
  };

  for (const Thread& thread : threads) notice(thread.frame);
  while (!unread.empty()) {
    const uint32_t frame = unread.back();
    unread.pop_back();
    for (const Caller& caller : other.callers_of(frame)) notice(caller.resume.frame);
  }
  for (auto& [frame, number] : numbers) {  // a frame's number is higher than its callers'
    std::vector<Caller> callers = other.callers_of(frame);
    for (Caller& caller : callers) renumber(caller.resume);
    number = intern_frame(other.frames_[frame][0], callers);
  }
  std::for_each(threads.begin(), threads.end(), renumber);
  return intern_state(threads);
}

}  // namespace lamina::grammar
