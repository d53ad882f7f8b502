#include "engine/scheduling/scheduler.h"

#include <algorithm>
#include <utility>

#include "base/fault.h"
#include "engine/sampling/dead_end.h"

namespace lamina {
namespace {

std::optional<DiskCache> open_disk_cache(const EngineParts& parts) {
  if (parts.cache_folder.empty()) return std::nullopt;
  return DiskCache(parts.plan, parts.identity + '\0' + parts.backend->arithmetic(),
                   SlabFolder(parts.cache_folder, parts.cache_folder_bytes));
}

void describe_failure(const std::exception& error, event::Finished& finished) {
  finished.error =
      dynamic_cast<const std::runtime_error*>(&error) != nullptr ? error.what() : describe_own_fault(error);
  if (dynamic_cast<const DeadEnd*>(&error) != nullptr) finished.blame = event::Finished::Blame::job;
  if (dynamic_cast<const std::bad_alloc*>(&error) == nullptr) return;
  finished.error = "the system is out of memory; lower -c or --cache-mem";
  finished.blame = event::Finished::Blame::memory;
}

}  // namespace

Scheduler::Scheduler(EngineParts parts)
    : parts_(std::move(parts)),
      longest_(parts_.longest_sequence()),
      most_running_(std::min({parts_.most_sequences, parts_.step_tokens, parts_.limits.tokens, parts_.limits.outputs})),
      memory_(*parts_.backend, parts_.plan, parts_.pool_bytes, parts_.limits.tokens, open_disk_cache(parts_),
              parts_.overflow_bytes),
      composer_(parts_, memory_, drafting_,
                [this](const Task& task, const std::exception& error) { fail_running(task.arrival, error); }) {}

Scheduler::~Scheduler() {
  try {
    while (!flights_.empty()) land();
    take_news();
    for (Tasks* tasks : {&running_, &waiting_}) {
      while (!tasks->empty()) finish(*tasks, tasks->begin(), Reason::cancelled);
    }
  } catch (const std::exception& error) {
    fail_all(error);
  }
}

JobHandle Scheduler::submit(Job job, std::function<void()> on_event) {
  const auto* generate = std::get_if<GenerateJob>(&job);
  const size_t choices = generate != nullptr ? std::min(generate->choices, kMostChoices) : 1;  // more are refused
  const Admission admission{parts_, longest_, ++jobs_,
                            std::make_shared<Channel>(choices, doorbell_, std::move(on_event))};
  auto tasks = std::visit([&](auto& kind) { return make_tasks(std::move(kind), admission); }, job);
  {
    const std::lock_guard lock(mutex_);
    arrived_.insert(arrived_.end(), std::move_iterator(tasks.begin()), std::move_iterator(tasks.end()));
  }
  doorbell_->ring();
  return JobHandle(admission.channel);
}

Statistics Scheduler::statistics() const {
  const std::lock_guard lock(mutex_);
  Statistics statistics = published_;
  statistics.waiting_sequences += arrived_.size();
  return statistics;
}

bool Scheduler::step() {
  if (doorbell_->answer()) take_news();
  while (memory_.is_overcommitted() && !flights_.empty()) land();
  while (memory_.is_overcommitted()) {
    const auto stalled = find_stalled();
    pause(stalled != running_.end() ? stalled : std::prev(running_.end()));
  }
  admit();
  const bool has_launched = launch();
  const bool lands = has_launched ? flights_.size() >= parts_.backend->depth() : !flights_.empty();
  if (lands) land();
  publish();
  return has_launched || lands;
}

void Scheduler::fail_all(const std::exception& error) noexcept {
  for (; !flights_.empty(); flights_.pop_front()) {
    try {
      parts_.backend->finish();
    } catch (const std::exception&) {
      continue;  // its jobs are about to fail anyway
    }
  }
  for (Tasks* tasks : {&running_, &waiting_}) {
    for (auto next = tasks->begin(); next != tasks->end();) {
      const auto task = next++;
      const uint64_t arrival = task->first;
      try {
        finish_failed(*tasks, task, error);
      } catch (const std::exception&) {
        if (tasks->contains(arrival)) drafting_.forget(*tasks->at(arrival));
        tasks->erase(arrival);  // not even its end can be told
      }
    }
  }
  doorbell_->ring();  // some news may not have been taken
}

// A task is in one of the queues at every moment, so that fail_all() finds it.
void Scheduler::take_news() {
  const uint64_t first = arrivals_;
  std::unique_lock lock(mutex_);
  for (; !arrived_.empty(); arrived_.pop_front()) {
    arrived_.front()->arrival = arrivals_;
    waiting_.emplace(arrivals_++, std::move(arrived_.front()));
    ++published_.waiting_sequences;
  }
  lock.unlock();
  for (auto task = waiting_.lower_bound(first); task != waiting_.end(); ++task) task->second->on_queued();
  for (Tasks* tasks : {&running_, &waiting_}) {
    for (auto next = tasks->begin(); next != tasks->end();) {
      const auto task = next++;
      if (task->second->is_cancelled() && task->second->runs_in_flight == 0) finish(*tasks, task, Reason::cancelled);
    }
  }
}

void Scheduler::admit() {
  size_t followers = 0;  // each keeps its place while a running task computes its opening
  for (auto next = waiting_.begin(); next != waiting_.end();) {
    const auto task = next++;
    if (task->second->channel().is_full()) continue;
    if (running_.size() + followers >= most_running_) {
      const auto stalled = find_stalled();
      if (stalled == running_.end()) return;
      pause(stalled);
    }
    if (has_leader(*task->second)) {
      ++followers;
      continue;
    }
    try {
      if (!make_room_for(*task->second)) return;
      task->second->on_opened();
      running_.insert(waiting_.extract(task));
    } catch (const std::exception& error) {
      finish_failed(waiting_, task, error);
    }
  }
}

bool Scheduler::has_leader(const Task& task) {
  return std::any_of(running_.begin(), running_.end(), [&](const auto& other) {
    return !other.second->channel().is_full() && memory_.will_share(other.second->sequence, task.sequence);
  });
}

bool Scheduler::make_room_for(Task& task) {
  while (!memory_.open(task.sequence, task.boundaries)) {
    const auto stalled = find_stalled();
    if (stalled == running_.end()) return false;
    pause(stalled);
  }
  return true;
}

// A task whose reader has fallen behind keeps its place only until another needs it.
Scheduler::Tasks::iterator Scheduler::find_stalled() {
  return std::find_if(running_.begin(), running_.end(), [](const auto& task) {
    return task.second->channel().is_full() && task.second->runs_in_flight == 0;
  });
}

void Scheduler::pause(Tasks::iterator task) {
  ++statistics_.pauses;
  requeue(task);
}

void Scheduler::requeue(Tasks::iterator task) {
  drafting_.forget(*task->second);
  memory_.close(task->second->sequence);
  waiting_.insert(running_.extract(task)).position->second->on_queued();
}

// False if it has neither started a step nor ended a task.
bool Scheduler::launch() {
  std::vector<Task*> tasks;
  for (const auto& [arrival, task] : running_) tasks.push_back(task.get());
  composer_.compose(tasks);
  const std::span<const Run> runs = composer_.runs();
  if (runs.empty()) return running_.size() < tasks.size();

  Flight& flight = flights_.emplace_back(list_seats());
  try {
    parts_.backend->start(runs);
  } catch (const std::exception& error) {
    flights_.pop_back();
    for (const Task* task : composer_.runners()) fail_running(task->arrival, error);
    return true;
  }
  const auto started = std::chrono::steady_clock::now();
  for (size_t index = 0; index < runs.size(); ++index) {
    Task& task = *composer_.runners()[index];
    ++task.runs_in_flight;
    task.awaits_outputs = runs[index].outputs > 0;
    try {
      memory_.advance(task.sequence, runs[index].tokens.size());
    } catch (const std::exception& error) {
      fail_running(task.arrival, error);
    }
  }
  // Writing to the disk is no part of a step's time, unless it had to wait for the step.
  if (parts_.backend->depth() == 1) flight.start += std::chrono::steady_clock::now() - started;
  return true;
}

Scheduler::Flight Scheduler::list_seats() const {
  Flight flight{.start = std::chrono::steady_clock::now()};
  for (const Task* task : composer_.runners()) {
    const Run& run = composer_.runs()[flight.seats.size()];
    const size_t count = run.tokens.size();
    flight.seats.push_back({task->arrival, count - task->sequence.drafted, run.position + count, run.outputs});
    flight.tokens += count;
    flight.has_only_replies &= task->is_replying();
  }
  return flight;
}

void Scheduler::land() {
  const Flight flight = std::move(flights_.front());
  flights_.pop_front();
  Outputs outputs;
  try {
    outputs = parts_.backend->finish();
  } catch (const std::exception& error) {
    for (const Flight::Seat& seat : flight.seats) fail_running(seat.arrival, error);
    return;
  }
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - flight.start;
  if (flight.has_only_replies) drafting_.note_step(flight.tokens, time.count());
  composer_.note_step(flight.tokens, time.count());
  ++statistics_.steps;
  outputs.width -= parts_.hidden_width;
  for (const Flight::Seat& seat : flight.seats) {
    outputs.rows = seat.outputs;
    statistics_.computed_tokens += seat.own_tokens;
    deliver(seat, outputs);
    outputs = outputs.after(outputs.rows);
  }
}

// Only the last of a task's runs in flight can have outputs.
void Scheduler::deliver(const Flight::Seat& seat, const Outputs& outputs) {
  const auto entry = running_.find(seat.arrival);
  if (entry == running_.end()) return;  // it has failed meanwhile
  Task& task = *entry->second;
  Task::Next next = Task::Next::go_on;
  try {
    task.on_computed(seat.own_tokens, seat.end);
    if (--task.runs_in_flight > 0) return;
    task.awaits_outputs = false;
    next = drafting_.deliver(task, outputs);
  } catch (const std::exception& error) {
    return finish_failed(running_, entry, error);
  }
  if (next == Task::Next::stop) return finish(running_, entry, Reason::stop);
  if (next == Task::Next::length) return finish(running_, entry, Reason::length);
  if (task.is_cancelled()) return finish(running_, entry, Reason::cancelled);
  if (next == Task::Next::requeue) requeue(entry);
}

void Scheduler::finish(Tasks& from, Tasks::iterator task, Reason reason, const std::exception* error) {
  event::Finished finished = task->second->summary(reason);
  if (error != nullptr) describe_failure(*error, finished);
  drafting_.forget(*task->second);
  memory_.close(task->second->sequence);
  const Tasks::node_type ended = from.extract(task);
  statistics_.prompt_tokens += finished.prompt_tokens;
  statistics_.cached_tokens += finished.cached_tokens;
  statistics_.generated_tokens += finished.generated_tokens;
  statistics_.prompt_seconds += finished.prompt_seconds;
  statistics_.generate_seconds += finished.generate_seconds;
  publish();  // whoever hears of the end finds it in the statistics, and its work on the disk
  ended.mapped()->channel().send(std::move(finished));
}

void Scheduler::finish_failed(Tasks& from, Tasks::iterator task, const std::exception& error) {
  memory_.discard(task->second->sequence);
  finish(from, task, Reason::error, &error);
}

void Scheduler::fail_running(uint64_t arrival, const std::exception& error) {
  if (const auto task = running_.find(arrival); task != running_.end()) finish_failed(running_, task, error);
}

void Scheduler::publish() {
  statistics_.running_sequences = running_.size();
  statistics_.waiting_sequences = waiting_.size();
  statistics_.committed_bytes = memory_.committed_bytes();
  statistics_.used_bytes = memory_.used_bytes();
  const std::lock_guard lock(mutex_);
  published_ = statistics_;
}

}  // namespace lamina
