#include "text/jinja/text.h"

#include <algorithm>

namespace lamina::jinja {

Text::Text(std::string bytes, Origin origin) : storage_(std::make_shared<Storage>()), size_(bytes.size()) {
  storage_->bytes = std::move(bytes);
  storage_->label(0, size_, origin);
}

Text::Text(std::shared_ptr<Storage> storage) : storage_(std::move(storage)), size_(storage_->bytes.size()) {}

Text Text::slice(size_t begin, size_t end) const {
  Text part = *this;
  part.begin_ += begin;
  part.size_ = end - begin;
  return part;
}

Text Text::as_markup(bool markup) const {
  Text copy = *this;
  copy.markup_ = markup;
  return copy;
}

std::span<const Span> Text::stored_spans() const {
  if (empty()) return {};
  const std::vector<Span>& all = storage_->spans;
  const auto first = std::partition_point(all.begin(), all.end(), [&](const Span& s) { return s.end <= begin_; });
  return {first, std::partition_point(first, all.end(), [&](const Span& s) { return s.begin < begin_ + size_; })};
}

std::vector<Span> Text::spans() const {
  std::vector<Span> result;
  for (const Span& span : stored_spans()) {
    result.push_back({std::max(span.begin, begin_) - begin_, std::min(span.end - begin_, size_), span.origin});
  }
  return result;
}

Origin Text::origin_at(size_t offset) const {
  const std::span<const Span> found = slice(offset, offset + 1).stored_spans();
  return found.empty() ? kNoOrigin : found.front().origin;
}

void Text::Storage::label(size_t begin, size_t end, Origin origin) {
  if (origin == kNoOrigin || begin == end) return;
  if (!spans.empty() && spans.back().end == begin && spans.back().origin == origin) {
    spans.back().end = end;
  } else {
    spans.push_back({begin, end, origin});
  }
}

void Text::Storage::append(std::string_view more, Origin origin) {
  label(bytes.size(), bytes.size() + more.size(), origin);
  bytes += more;
}

void Text::Storage::append(const Text& text) {
  for (const Span& span : text.spans()) label(bytes.size() + span.begin, bytes.size() + span.end, span.origin);
  bytes += text.view();
}

Text concatenate(const Text& left, const Text& right, Budget& budget) {
  const size_t size = left.size() + right.size();
  budget.check_length(size);
  budget.allocate(right.stored_spans().size(), sizeof(Span));
  Text result = left.as_markup(false);
  const Text::Storage* storage = left.storage_.get();
  const bool fits = storage != nullptr && storage->growable && left.begin_ + left.size_ == storage->bytes.size() &&
                    right.size() <= storage->bytes.capacity() - storage->bytes.size();
  if (!fits) {
    const size_t capacity = size + size / 2;
    budget.allocate(sizeof(Text::Storage) + capacity + left.stored_spans().size_bytes());
    result = Text(std::make_shared<Text::Storage>());
    result.storage_->growable = true;
    result.storage_->bytes.reserve(capacity);
    result.storage_->append(left);
  }
  result.storage_->append(right);
  result.size_ = size;
  return result;
}

void TextBuilder::charge(size_t bytes, size_t spans) {
  budget_.step();
  budget_.check_length(storage_.bytes.size() + bytes);
  budget_.allocate(bytes + spans * sizeof(Span));
}

void TextBuilder::append(std::string_view bytes, Origin origin) {
  charge(bytes.size(), origin == kNoOrigin ? 0 : 1);
  storage_.append(bytes, origin);
}

void TextBuilder::append(const Text& text) {
  charge(text.size(), text.stored_spans().size());
  storage_.append(text);
}

void TextBuilder::repeat(const Text& text, size_t count) {
  if (text.empty()) return;
  budget_.check_length(std::min(count, budget_.limits().output / text.size() + 1) * text.size());
  for (size_t i = 0; i < count; ++i) append(text);
}

Text TextBuilder::finish() {
  budget_.allocate(sizeof(Text::Storage));
  return Text(std::make_shared<Text::Storage>(std::move(storage_)));
}

}  // namespace lamina::jinja
