#pragma once

#include <functional>

#include "text/jinja/value.h"

namespace lamina::jinja {

class Function : public Object {
 public:
  using Body = std::function<Value(const Arguments&)>;

  explicit Function(Body body, size_t depth = 0) : body_(std::move(body)), depth_(depth) {}

  std::string_view type_name() const override { return "function"; }
  size_t depth() const override { return depth_; }
  bool is_callable() const override { return true; }
  Value call(const Arguments& arguments, Budget&) override { return body_(arguments); }

 private:
  Body body_;
  size_t depth_;  // of the values that the body holds
};

// The one value that a template can change.
class Namespace : public Object {
 public:
  std::string_view type_name() const override { return "Namespace"; }
  std::optional<Value> attribute(const Text& name) override;

  Dict attributes;
};

// Makes the namespaces of a rendering and empties them at its end, since they can form cycles and long chains.
class Namespaces {
 public:
  explicit Namespaces(Budget& budget) : budget_(budget) {}
  Namespaces(const Namespaces&) = delete;
  Namespaces& operator=(const Namespaces&) = delete;
  ~Namespaces();

  std::shared_ptr<Namespace> make(Dict attributes);

 private:
  Budget& budget_;
  std::vector<std::shared_ptr<Namespace>> all_;
};

// `loop`. A loop's condition sees what earlier turns did to a namespace, so items are tested as late as possible.
class Loop : public Object, public std::enable_shared_from_this<Loop> {
 public:
  using Condition = std::function<bool(const Value&)>;

  Loop(Value items, Condition condition, Namespaces& namespaces, Budget& budget);

  // The next item, or null at the end.
  const Value* advance();
  // Drops the condition, which refers to the running `for`, in case the template has kept `loop`.
  void finish();

  std::string_view type_name() const override { return "LoopContext"; }
  size_t depth() const override { return depth_; }
  std::optional<Value> attribute(const Text& name) override;

 private:
  const Value* item(size_t index);
  size_t size();
  Value cycle(const Arguments& arguments) const;
  Value changed(const Arguments& arguments);

  Value items_;
  size_t depth_;
  Condition condition_;
  bool filtered_;
  Namespaces& namespaces_;
  Budget& budget_;
  std::vector<const Value*> passed_;  // of the first `tested_` items, if filtered
  size_t tested_ = 0;
  size_t turn_ = 0;                  // counts from 1
  std::shared_ptr<Namespace> seen_;  // by `changed`
};

}  // namespace lamina::jinja
