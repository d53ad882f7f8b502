#include "memory/disk_cache.h"

#include <algorithm>

#include "base/byte_size.h"
#include "base/log.h"
#include "memory/footprint.h"

namespace lamina {
namespace {

constexpr size_t kState = -1;

// One slab of a sequence: a group's page that is filled up to `end`, or the state there.
struct Part {
  size_t group;
  size_t end;

  size_t page() const { return page_count(end) - 1; }
  size_t bytes(const MemoryPlan& plan) const {
    return group == kState ? plan.state_bytes : plan.groups[group].page_bytes;
  }
};

// What a sequence at `from` lacks to be at `position`.
std::vector<Part> parts_between(const MemoryPlan& plan, size_t from, size_t position) {
  std::vector<Part> parts;
  for (size_t group = 0; group < plan.groups.size(); ++group) {
    const size_t first = std::max(from / kPageTokens, first_page(plan.groups[group], position));
    for (size_t number = first; number < page_count(position); ++number) {
      parts.push_back({group, std::min(position, (number + 1) * kPageTokens)});
    }
  }
  if (plan.state_bytes > 0) parts.push_back({kState, position});
  return parts;
}

class Names {
 public:
  Names(const Digest& identity, const Sequence& sequence, size_t limit) : tokens_(sequence.tokens) {
    const Digest salted = identity.then(std::as_bytes(std::span(sequence.salt.strengths)));
    const std::span source(sequence.salt.source);
    at_page_.push_back(source.empty() ? salted : salted.then(std::as_bytes(source)));
    for (size_t end = kPageTokens; end <= limit; end += kPageTokens) at_page_.push_back(digest_to(end));
  }

  std::string of(const Part& part) const {
    return digest_to(part.end).hex() + (part.group == kState ? "-state" : "-page" + std::to_string(part.group));
  }

 private:
  Digest digest_to(size_t end) const {
    const size_t start = round_down(end - 1, kPageTokens);
    return at_page_[start / kPageTokens].then(std::as_bytes(tokens_.subspan(start, end - start)));
  }

  std::span<const Token> tokens_;
  std::vector<Digest> at_page_;  // of all before each page
};

}  // namespace

DiskCache::DiskCache(const MemoryPlan& plan, std::string_view identity, SlabFolder folder)
    : plan_(plan), identity_(Digest().then(identity)), folder_(std::move(folder)) {}

void DiskCache::save(const Sequence& sequence, size_t position) {
  if (position == 0) return;
  const std::vector<Part> parts = parts_between(plan_, 0, position);
  uint64_t bytes = 0;
  for (const Part& part : parts) bytes += part.bytes(plan_);
  if (const uint64_t needed = SlabFolder::limit_for(bytes, parts.size()); needed > folder_.limit()) {
    if (!has_warned_of_size_) {
      warn("{}: saving {} tokens needs {} and the folder may hold {}, so they are not saved; raise --cache-dir-size",
           folder_.path().string(), position, byte_size(needed), byte_size(folder_.limit()));
    }
    has_warned_of_size_ = true;
    return;  // it would only push out its own opening
  }

  const Names names(identity_, sequence, position);
  const SlabFolder::Time now = SlabFolder::Time::clock::now();
  for (const Part& part : parts) {
    const SharedSlab& slab = part.group == kState ? sequence.state : sequence.pages[part.group][part.page()];
    // Later parts are useless without earlier ones, so they are dated to go first.
    folder_.keep(names.of(part), *slab, now - std::chrono::nanoseconds(part.end));
  }
}

size_t DiskCache::furthest(const Sequence& sequence, size_t limit) const {
  const Names names(identity_, sequence, limit);
  const auto is_held = [&](const Part& part) { return folder_.holds(names.of(part)); };

  // Nothing past a gap in the pages that last is of use.
  for (size_t group = 0; group < plan_.groups.size(); ++group) {
    if (!keeps_all(plan_.groups[group])) continue;
    size_t end = round_down(sequence.position, kPageTokens) + kPageTokens;
    while (end <= limit && is_held({group, end})) end += kPageTokens;
    limit = std::min(limit, end - 1);
  }
  // One look per token costs far less than computing the token.
  for (size_t position = limit; position > sequence.position; --position) {
    const std::vector<Part> last = parts_between(plan_, position - 1, position);
    if (!std::all_of(last.begin(), last.end(), is_held)) continue;
    const std::vector<Part> parts = parts_between(plan_, sequence.position, position);
    if (std::all_of(parts.rbegin(), parts.rend(), is_held)) return position;
  }
  return sequence.position;
}

bool DiskCache::load(Sequence& sequence, size_t position, Pool& pool) {
  const std::vector<Part> parts = parts_between(plan_, sequence.position, position);
  const Names names(identity_, sequence, position);
  sequence.position = position;
  sequence.release_unreachable(plan_);
  sequence.state.reset();

  // Reading goes on past a damaged file, so that all of them are replaced at once.
  size_t loaded = 0;
  size_t damaged = 0;
  for (const Part& part : parts) {
    SharedSlab slab;
    if (part.group != kState) sequence.pages[part.group].set(part.page(), nullptr);
    pool.make_writable(slab, part.bytes(plan_));
    const SlabFolder::Reading reading = folder_.read(names.of(part), *slab);
    loaded += reading == SlabFolder::Reading::done ? 1 : 0;
    damaged += reading == SlabFolder::Reading::damaged ? 1 : 0;
    if (part.group == kState) {
      sequence.state = std::move(slab);
    } else {
      sequence.pages[part.group].set(part.page(), std::move(slab));
    }
  }
  if (damaged > 0) {
    warn("{}: skipped {} damaged or foreign cache {}; computing those tokens again", folder_.path().string(), damaged,
         damaged == 1 ? "file" : "files");
  }
  return loaded == parts.size();
}

}  // namespace lamina
