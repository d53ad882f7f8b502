#include "text/jinja/objects.h"

#include "base/error.h"
#include "text/jinja/operators.h"

namespace lamina::jinja {

std::optional<Value> Namespace::attribute(const Text& name) {
  const Value* value = attributes.find(name);
  return value != nullptr ? std::optional(*value) : std::nullopt;
}

Namespaces::~Namespaces() {
  for (const std::shared_ptr<Namespace>& space : all_) space->attributes = {};
}

std::shared_ptr<Namespace> Namespaces::make(Dict attributes) {
  budget_.allocate(sizeof(Namespace));
  all_.push_back(std::make_shared<Namespace>());
  all_.back()->attributes = std::move(attributes);
  return all_.back();
}

Loop::Loop(Value items, Condition condition, Namespaces& namespaces, Budget& budget)
    : items_(std::move(items)),
      depth_(items_.depth() + 1),
      condition_(std::move(condition)),
      filtered_(condition_),
      namespaces_(namespaces),
      budget_(budget) {}

const Value* Loop::item(size_t index) {
  const List& items = items_.list();
  if (!filtered_) return index < items.size() ? &items[index] : nullptr;
  while (condition_ && passed_.size() <= index && tested_ < items.size()) {
    const Value& candidate = items[tested_++];
    if (condition_(candidate)) passed_.push_back(&candidate);
  }
  return index < passed_.size() ? passed_[index] : nullptr;
}

size_t Loop::size() {
  item(items_.list().size());
  return filtered_ ? passed_.size() : items_.list().size();
}

const Value* Loop::advance() {
  budget_.step();
  const Value* next = item(turn_);
  if (next != nullptr) ++turn_;
  return next;
}

void Loop::finish() { condition_ = nullptr; }

Value Loop::cycle(const Arguments& arguments) const {
  if (arguments.positional.empty()) fail("loop.cycle needs values to cycle through");
  return arguments.positional[(turn_ - 1) % arguments.positional.size()];
}

Value Loop::changed(const Arguments& arguments) {
  if (!seen_) seen_ = namespaces_.make({});
  const Value* last = seen_->attributes.find(0);
  if (last != nullptr && equal(*last, arguments.positional, budget_)) return false;
  seen_->attributes.set(0, arguments.positional);
  return true;
}

std::optional<Value> Loop::attribute(const Text& name) {
  const std::string_view word = name.view();
  if (word == "index0") return turn_ - 1;
  if (word == "index") return turn_;
  if (word == "first") return turn_ == 1;
  if (word == "last") return item(turn_) == nullptr;
  if (word == "length") return size();
  if (word == "revindex0") return size() - turn_;
  if (word == "revindex") return size() - turn_ + 1;
  if (word == "previtem" && turn_ > 1) return *item(turn_ - 2);
  if (word == "nextitem" && item(turn_) != nullptr) return *item(turn_);
  if (word == "depth0") return 0;
  if (word == "depth") return 1;
  if (word != "cycle" && word != "changed") return std::nullopt;
  const auto body = [loop = shared_from_this(), cycles = word == "cycle"](const Arguments& arguments) {
    return cycles ? loop->cycle(arguments) : loop->changed(arguments);
  };
  return Value(std::make_shared<Function>(body, depth_ + 1));
}

}  // namespace lamina::jinja
