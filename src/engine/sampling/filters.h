#pragma once

#include <span>
#include <vector>

#include "engine/sampling/ranking.h"
#include "engine/sampling/sampling_settings.h"

// The steps of sampling that depend on the shape of the distribution. Each reads the tokens within a cut, which must
// hold a finite logit.
namespace lamina {

// Keeps what lies within `sigmas` standard deviations of the best logit. Banned tokens do not count.
Rank cut_by_deviation(const Ranking& ranking, float sigmas);

// Locally typical sampling keeps the tokens whose surprise is nearest to the entropy, until they hold more than `share`
// of the probability. These are the others.
std::vector<Rank> atypical_tokens(Ranking& ranking, Rank cut, float share);

// What XTC removes: the tokens with a probability of at least `threshold`, but for the last of them.
std::vector<Rank> top_choices(Ranking& ranking, Rank cut, float threshold);

// The low end of the range for a certain token, and the high end for a uniform choice.
float dynamic_temperature(Ranking& ranking, Rank cut, const SamplingSettings& settings);

}  // namespace lamina
