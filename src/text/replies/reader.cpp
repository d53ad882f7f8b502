#include "text/replies/reader.h"

#include "text/tokenizer/stop_filter.h"
#include "text/tokenizer/text_stream.h"

namespace lamina::replies {
namespace {

class PlainReader final : public Reader {
 public:
  PlainReader(const Tokenizer& tokenizer, std::vector<std::string> stop, bool starts_text)
      : tokenizer_(tokenizer), stop_(std::move(stop)), text_(tokenizer, starts_text), filter_(stop_) {}

  std::vector<Piece> push(Token token) override {
    return content(tokenizer_.ends_generation(token) ? "" : filter_.push(text_.push(token)));
  }

  std::vector<Piece> finish() override {
    const std::string last = filter_.push(text_.finish());
    return content(last + filter_.finish());
  }

  std::optional<std::string> stopped_by() const override { return filter_.stopped_by(); }

 private:
  static std::vector<Piece> content(std::string text) {
    return text.empty() ? std::vector<Piece>() : std::vector<Piece>{{Piece::Kind::content, std::move(text)}};
  }

  const Tokenizer& tokenizer_;
  std::vector<std::string> stop_;
  TextStream text_;
  StopFilter filter_;
};

}  // namespace

std::unique_ptr<Reader> plain_reader(const Tokenizer& tokenizer, const std::vector<std::string>& stop,
                                     bool starts_text) {
  return std::make_unique<PlainReader>(tokenizer, stop, starts_text);
}

}  // namespace lamina::replies
