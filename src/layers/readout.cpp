#include "layers/readout.h"

#include <array>

#include "base/error.h"

namespace lamina {
namespace {

constexpr std::array kDenseLayers{"dense_2", "dense_3"};
constexpr std::array kClassifier{"cls", "cls.norm", "cls.output"};

// GGUF counts: none, mean, CLS, last, and rank, which leaves the choice to the kind of model.
Pooling own_pooling(const Model& m, Readout::Kind kind) {
  constexpr std::array kListed{Pooling::none, Pooling::mean, Pooling::first, Pooling::last};
  const size_t stated = m.count("pooling_type", 0);
  if (stated > kListed.size()) m.refuse("pooling_type", "only 0 to 4 are known");
  if (stated != 0 && stated != kListed.size()) return kListed[stated];
  if (!m.looks_ahead()) return Pooling::last;
  return kind == Readout::Kind::scores || stated != 0 ? Pooling::first : Pooling::mean;
}

Value project(const Model& m, Value x, std::string_view name) {
  return m.linear(x, name, m.tensor(name, {x.width(), Scope::kAny}).rows());
}

Value embedding(const Model& m, Value x) {
  for (const std::string_view name : kDenseLayers) {
    if (m.has(name)) x = project(m, x, name);
  }
  return x;
}

// BERT's pooler or ModernBERT's head, and then a score for each class.
Value scores(const Model& m, Value x) {
  if (!m.has("cls") && !m.has("cls.output")) fail("the model has no classifier, so it cannot score; choose a reranker");
  if (!m.has("cls.output")) return project(m, x, "cls");
  if (m.has("cls")) {
    x = project(m, x, "cls");
    x = m.has("cls.norm") ? m.layer_norm(exact_gelu(x), "cls.norm") : tanh(x);
  }
  return project(m, x, "cls.output");
}

void skip_heads(const Model& m) {
  for (const auto& names : {std::span<const char* const>(kDenseLayers), std::span<const char* const>(kClassifier)}) {
    for (const std::string name : names) {
      m.skip(name);
      m.skip(name + ".bias");
    }
  }
}

}  // namespace

void read_out(Model& m, Readout readout) {
  skip_heads(m);
  Purpose& purpose = m.purpose();
  if (readout.kind == Readout::Kind::own) {
    if (purpose.gives != Gives::embeddings) return;
    readout.pooling = Pooling::none;
  }
  purpose.gives = readout.kind == Readout::Kind::scores ? Gives::scores : Gives::embeddings;
  purpose.pooling = readout.pooling ? *readout.pooling : own_pooling(m, readout.kind);
  Value x(m.graph(), m.graph().hidden);
  if (purpose.pooling == Pooling::mean) x = average(x);
  m.output(purpose.gives == Gives::scores ? scores(m, x) : embedding(m, x));
}

}  // namespace lamina
