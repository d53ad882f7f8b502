#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "text/jinja/budget.h"

namespace lamina::jinja {

// The caller's label for where some text came from, such as the index of a message.
using Origin = int;
inline constexpr Origin kNoOrigin = -1;

struct Span {
  size_t begin = 0;
  size_t end = 0;
  Origin origin = kNoOrigin;

  bool operator==(const Span&) const = default;
};

// An immutable UTF-8 string that knows the origin of each byte. Copies and slices share their storage.
class Text {
 public:
  Text() = default;
  explicit Text(std::string bytes, Origin origin = kNoOrigin);

  std::string_view view() const { return size_ == 0 ? "" : std::string_view(storage_->bytes.data() + begin_, size_); }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  Text slice(size_t begin, size_t end) const;  // in bytes

  // Sorted and disjoint; neighbours of one origin are merged. Bytes without an origin are in no span.
  std::vector<Span> spans() const;
  Origin origin_at(size_t offset) const;

  // Jinja's Markup, the result of `safe` and `escape`: adding another string to it escapes that one for HTML.
  bool is_markup() const { return markup_; }
  Text as_markup(bool markup = true) const;

  // Takes amortized time in the size of `right` alone, so that `ns.text = ns.text + piece` in a loop stays linear.
  friend Text concatenate(const Text& left, const Text& right, Budget& budget);

 private:
  friend class TextBuilder;

  struct Storage {
    std::string bytes;
    std::vector<Span> spans;
    // Only `concatenate` makes growable storage, so it never leaves one rendering's thread. It grows within its
    // capacity, which keeps every view valid.
    bool growable = false;

    void append(std::string_view more, Origin origin);
    void append(const Text& text);
    void label(size_t begin, size_t end, Origin origin);
  };

  explicit Text(std::shared_ptr<Storage> storage);
  std::span<const Span> stored_spans() const;  // those that overlap this slice, as offsets into the storage

  std::shared_ptr<Storage> storage_;
  size_t begin_ = 0;
  size_t size_ = 0;
  bool markup_ = false;
};

class TextBuilder {
 public:
  explicit TextBuilder(Budget& budget) : budget_(budget) {}

  Budget& budget() const { return budget_; }
  void append(std::string_view bytes, Origin origin = kNoOrigin);
  void append(const Text& text);
  void repeat(const Text& text, size_t count);
  Text finish();

 private:
  void charge(size_t bytes, size_t spans);

  Budget& budget_;
  Text::Storage storage_;
};

}  // namespace lamina::jinja
