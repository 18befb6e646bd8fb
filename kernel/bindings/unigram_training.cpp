#include <nanobind/stl/string.h>

#include <optional>
#include <set>

#include "bindings/convert.h"
#include "training/unigram_lattice.h"

namespace tokmill::bindings {
namespace {

using unigram::Lattice;

template <class T>
using Column = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

template <class T>
std::span<const T> per_piece(const Lattice& lattice, const Column<T>& column) {
  if (column.size() != lattice.pieces().size()) throw nb::value_error("expected one entry a piece");
  return {column.data(), column.size()};
}

template <class T>
nb::object copy_to_array(const std::vector<T>& values) {
  Buffer<T> copy;
  copy.append(values.data(), values.size());
  return to_array<T>(std::move(copy));
}

template <auto pass>
nb::object run_pass(const Lattice& lattice, const Column<double>& values) {
  const Poll poll = poll_signals();
  std::vector<double> result;
  {
    const WithoutGil released;
    result = (lattice.*pass)(per_piece(lattice, values), poll);
  }
  return copy_to_array(result);
}

nb::tuple seed(const Column<uint8_t>& data, const Column<int64_t>& bounds,
               const Column<int64_t>& counts, uint32_t max_length,
               const std::vector<std::string>& reserved) {
  const Poll poll = poll_signals();
  std::optional<Lattice> lattice;
  unigram::Seeds seeds;
  {
    const WithoutGil released;
    unigram::Corpus corpus({reinterpret_cast<const char*>(data.data()), data.size()},
                           {bounds.data(), bounds.size()}, {counts.data(), counts.size()});
    seeds = unigram::find_seeds(corpus, max_length, poll);
    lattice.emplace(std::move(corpus), std::move(seeds.pieces));
    const std::set<std::string_view> taken(reserved.begin(), reserved.end());
    for (size_t id = 0; id < seeds.occurrences.size(); ++id) {
      double& occurrences = seeds.occurrences[id];
      if (occurrences > 1 && taken.contains(lattice->text(lattice->pieces()[id]))) occurrences = 1;
    }
  }
  return nb::make_tuple(std::move(*lattice), copy_to_array(seeds.occurrences));
}

}  // namespace

void bind_unigram_training(nb::module_& module) {
  nb::class_<Lattice>(module, "UnigramLattice")
      .def_static("seed", seed)
      .def("expected_counts", run_pass<&Lattice::expected_counts>)
      .def("split_scores", run_pass<&Lattice::split_scores>)
      .def("keep",
           [](Lattice& self, const Column<bool>& kept) { self.keep(per_piece(self, kept)); })
      .def("lengths",
           [](const Lattice& self) {
             std::vector<uint32_t> lengths;
             for (const auto& piece : self.pieces()) lengths.push_back(piece.length);
             return copy_to_array(lengths);
           })
      .def("texts", [](const Lattice& self) {
        nb::list texts;
        for (const auto& piece : self.pieces()) texts.append(to_str(self.text(piece)));
        return texts;
      });
}

}  // namespace tokmill::bindings
