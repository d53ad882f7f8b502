#pragma once

#include <algorithm>

#include "backends/backend.h"
#include "base/region.h"

namespace lamina {

// A slab in main memory.
class HostSlab final : public Slab {
 public:
  explicit HostSlab(Region region) : region_(std::move(region)) {}

  static std::byte* bytes_of(const Slab& slab) { return static_cast<const HostSlab&>(slab).region_.data(); }

  size_t size() const override { return region_.size(); }
  void copy_from(const Slab& other) override { load({bytes_of(other), other.size()}); }
  void save(std::span<std::byte> bytes) const override { std::copy_n(region_.data(), size(), bytes.data()); }
  void load(std::span<const std::byte> bytes) override { std::copy_n(bytes.data(), size(), region_.data()); }

 private:
  Region region_;
};

}  // namespace lamina
