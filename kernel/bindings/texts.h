// Python strings and buffers, read in place.
#pragma once

#include <vector>

#include "bindings/bindings.h"
#include "engine/source.h"

namespace tokmill::bindings {

// Valid while the str lives.
Source source_of(nb::handle text);

struct Texts {
  std::vector<Source> sources;
  nb::object owner;
};

}  // namespace tokmill::bindings
