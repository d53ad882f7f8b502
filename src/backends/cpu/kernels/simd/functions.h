#pragma once

#include "backends/cpu/kernels/simd/vector.h"

// Our own elementary functions, so that no result depends on the system's math library. A NaN stays a NaN.
namespace lamina::cpu::LAMINA_ISA {

// Adding this to a float below 2^22 leaves the nearest integer in its low bits.
inline constexpr float kRoundingShift = 0x1.8p23F;

LAMINA_INLINE Ints nearest(Floats x) { return bits_of(x + kRoundingShift) - bits_of(spread(kRoundingShift)); }
LAMINA_INLINE Floats magnitude(Floats x) { return from_bits(bits_of(x) & 0x7FFFFFFF); }

// The highest power's coefficient comes first.
template <typename... Rest>
LAMINA_INLINE Floats polynomial(Floats x, float highest, Rest... rest) {
  Floats sum = spread(highest);
  ((sum = fused(sum, x, spread(rest))), ...);
  return sum;
}

// e^x = 2^n e^r with |r| <= ln(2) / 2, where Taylor's series to r^6 is good to 2e-7. It is 0 below -87 and stays at
// e^88 above 88, so it is never subnormal or infinite.
LAMINA_INLINE Floats exp(Floats x) {
  const Floats bounded = select(x > 88.0F, spread(88.0F), x);
  const Floats shifted = fused(bounded, spread(1.44269504F), spread(kRoundingShift));
  const Floats n = shifted - kRoundingShift;
  const Floats r = fused(n, spread(-1.42860682e-6F), fused(n, spread(-0.693145752F), bounded));
  const Floats power = from_bits((bits_of(shifted) + 127) << 23);
  const Floats series = polynomial(r, 1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F);
  return select(x < -87.0F, Floats{}, series * power);
}

// The same for x <= 0, as softmax needs it, in seven multiplications: 2^n 2^f with |f| <= 1 / 2, where the polynomial
// is good to 2e-7. Rounding x / ln(2) costs only results that are small.
LAMINA_INLINE Floats falling_exp(Floats x) {
  const Floats exponent = x * 1.44269504F;
  const Floats shifted = exponent + (kRoundingShift + 127);
  const Floats f = exponent - (shifted - (kRoundingShift + 127));
  const Floats series = polynomial(f, 0.00132647271F, 0.00967151286F, 0.0555073375F, 0.240222421F, 0.693146978F, 1.0F);
  return select(x < -87.0F, Floats{}, series * from_bits(bits_of(shifted) << 23));
}

// value * sigmoid(x)
LAMINA_INLINE Floats gated(Floats value, Floats x) { return value / (exp(Floats{} - x) + 1.0F); }

LAMINA_INLINE Floats sigmoid(Floats x) { return gated(spread(1.0F), x); }
LAMINA_INLINE Floats silu(Floats x) { return gated(x, x); }
LAMINA_INLINE Floats tanh(Floats x) { return gated(spread(2.0F), x + x) - 1.0F; }
LAMINA_INLINE Floats relu(Floats x) { return select(x < 0.0F, Floats{}, x); }
LAMINA_INLINE Floats step(Floats x) { return select(x > 0.0F, spread(1.0F), Floats{}); }

// (1 + tanh(u)) / 2 is sigmoid(2u), with u = sqrt(2 / pi) (x + 0.044715 x^3).
LAMINA_INLINE Floats gelu(Floats x) { return gated(x, x * polynomial(x * x, 0.0713548163F, 1.59576912F)); }

// max(x, 0) - |x| Q(|x|), with the normal tail Q from Abramowitz and Stegun, 26.2.17, which is good to 7.5e-8.
LAMINA_INLINE Floats exact_gelu(Floats x) {
  const Floats t = spread(1.0F) / fused(magnitude(x), spread(0.2316419F), spread(1.0F));
  const Floats series = polynomial(t, 1.330274429F, -1.821255978F, 1.781477937F, -0.356563782F, 0.319381530F) * t;
  return relu(x) - magnitude(x) * (exp(x * x * -0.5F) * 0.398942280F * series);
}

// max(x, 0) + ln(1 + e) with e = exp(-|x|), and ln(1 + e) = 2 artanh(s) with s = e / (2 + e) <= 1 / 3.
LAMINA_INLINE Floats softplus(Floats x) {
  const Floats e = exp(Floats{} - magnitude(x));
  const Floats s = e / (e + 2.0F);
  return fused(s, polynomial(s * s, 2.0F / 13, 2.0F / 11, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3, 2.0F), relu(x));
}

}  // namespace lamina::cpu::LAMINA_ISA
