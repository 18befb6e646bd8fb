#include "bindings/plan.h"

#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unordered_map.h>

#include <atomic>
#include <chrono>

#include "bindings/convert.h"
#include "bindings/lists.h"
#include "bindings/texts.h"
#include "engine/mixed_text.h"

namespace tokmill::bindings {
namespace {

using namespace nb::literals;

nb::bytes pack(const uint32_t* ids, size_t count) { return nb::bytes(ids, count * sizeof *ids); }

struct Encoded {
  Ids ids;
  Bounds bounds;

  Encoded(const Plan& plan, std::span<const TextRef> texts, const BatchOptions& options,
          Ids storage = {})
      : ids(std::move(storage)) {
    const WithoutGil unlocked;
    encode_batch(plan, texts, options, poll_signals(), ids, bounds);
  }
};

nb::bytes encode(const Plan& plan, nb::handle text, int64_t keep, bool from_end) {
  return encode_text(plan, text, {.keep = to_keep(keep, from_end)});
}

nb::list encode_each(const Plan& plan, const Texts& texts, int64_t keep, bool from_end) {
  const auto [ids, bounds] = Encoded(plan, texts.refs, {.keep = to_keep(keep, from_end)});
  nb::list rows;
  for (size_t i = 0; i < texts.refs.size(); ++i) {
    rows.append(pack(ids.data() + bounds[i], bounds[i + 1] - bounds[i]));
  }
  return rows;
}

// The memory of the last large result that was dropped. A loop over batches then writes each result
// to pages that it already has; faulting in new ones took a fifth of its time.
class SpareIds {
 public:
  static Ids take(const Texts& texts) {
    if (!spare_.load(std::memory_order_relaxed)) return {};
    std::unique_ptr<Ids> spare(spare_.exchange(nullptr));
    if (spare && texts.total_size() >= spare->capacity()) return std::move(*spare);
    // A result much smaller than the spare would hold on to memory that it does not use.
    if (spare) keep(spare.release());
    return {};
  }

  static nb::object to_array(Ids&& ids) {
    if (ids.size() < kLeast || ids.capacity() > kMost)
      return bindings::to_array<uint32_t>(std::move(ids));
    return share_as_array<uint32_t>(std::move(ids), keep);
  }

 private:
  static constexpr size_t kLeast = 1 << 16, kMost = (32 << 20) / sizeof(uint32_t);

  static void keep(void* owned) noexcept {
    Ids* const ids = static_cast<Ids*>(owned);
    ids->clear();
    delete spare_.exchange(ids);
  }

  static inline std::atomic<Ids*> spare_ = nullptr;
};

nb::tuple encode_flat(const Plan& plan, const Texts& texts, const std::vector<uint32_t>& prefix,
                      const std::vector<uint32_t>& suffix, int64_t keep, bool from_end) {
  auto [ids, bounds] = Encoded(plan, texts.refs, {prefix, suffix, to_keep(keep, from_end)},
                               keep < 0 ? SpareIds::take(texts) : Ids());
  return nb::make_tuple(SpareIds::to_array(std::move(ids)), to_array<int64_t>(std::move(bounds)));
}

nb::object encode_part(const Plan& plan, nb::handle text, bool first, RunningSum* sum) {
  const TextRef input = text_ref_of(text);
  return to_array<uint32_t>(Encoded(plan, {&input, 1}, {.starts_text = first, .sum = sum}).ids);
}

using MixedArgument = std::tuple<const Texts*, std::vector<const Plan*>, std::vector<size_t>>;

nb::list encode_mixed(const Plan& full, const std::vector<MixedArgument>& batch) {
  std::vector<MixedInput> inputs;
  for (const auto& [texts, plans, marks] : batch) {
    require(texts && plans.size() == texts->refs.size(), "list of plans");
    require(std::ranges::is_sorted(marks), "list of marks");
    auto& segments = inputs.emplace_back(MixedInput{{}, marks}).segments;
    for (const Plan* plan : plans) {
      require(plan && plan->steps.size() == full.steps.size(), "list of plans");
      segments.push_back({texts->refs[segments.size()], plan});
    }
  }
  std::vector<Ids> ids(inputs.size());
  {
    const WithoutGil unlocked;
    const auto encode_one = [&](size_t i, size_t) { encode_mixed_text(full, inputs[i], ids[i]); };
    parallel_for(inputs.size(), std::min(thread_count(), inputs.size()), encode_one,
                 poll_signals());
  }
  nb::list results;
  for (size_t i = 0; i < inputs.size(); ++i)
    results.append(nb::make_tuple(pack(ids[i].data(), ids[i].size()), inputs[i].marks));
  return results;
}

nb::object count(const Plan& plan, const Texts& texts) {
  Bounds counts = Encoded(plan, texts.refs, {.count_only = true}).bounds;
  for (size_t i = 0; i < texts.refs.size(); ++i) counts[i] = counts[i + 1] - counts[i];
  counts.resize(texts.refs.size());
  return to_array<int64_t>(std::move(counts));
}

nb::tuple align(const Plan& plan, const Texts& texts, int64_t keep, bool from_end,
                bool with_margins) {
  Alignment alignment;
  Bounds bounds;
  Buffer<Margins> margins;
  {
    const WithoutGil unlocked;
    align_batch(plan, texts.refs, to_keep(keep, from_end), poll_signals(), alignment, bounds);
    if (with_margins) margins = find_margins(plan, alignment);
  }
  nb::dict strings;
  for (const auto& [token, text] : alignment.strings) strings[nb::int_(token)] = to_str(text);
  return nb::make_tuple(to_array<uint32_t>(std::move(alignment.ids)),
                        to_array<int64_t>(std::move(bounds)),
                        to_array<uint32_t>(std::move(alignment.offsets)),
                        to_array<uint32_t>(std::move(alignment.words)),
                        to_array<uint32_t>(std::move(margins)), strings);
}

// The scan alone, without the cache or any step.
size_t count_pieces(const Plan& plan, const Texts& texts) {
  const Lease worker(plan);
  size_t count = 0;
  const auto on_split = [&](std::string_view text, Start) {
    count += !plan.id_cuts;
    for (Block block(text); plan.id_cuts && block.next(*plan.id_cuts);) count += block.count;
  };
  for (const TextRef& input : texts.refs) {
    for_each_raw_split(plan, *worker, {input, 0, input.size, true, *worker}, on_split,
                       [&](std::string_view, uint32_t) { ++count; });
  }
  return count;
}

size_t last_cut(const Plan& plan, nb::handle text, size_t start) {
  const TextRef input = text_ref_of(text);
  return plan.last_cut(plan.id_cuts.get(), input, start + 1, input.size, 0);
}

void make_cuts(Cuts* self, RunLists classes, size_t class_count, const nb::bytes& allowed,
               const nb::bytes& ascii_tables, std::shared_ptr<const OneWord> one_word,
               size_t continued, bool inside_words) {
  require(ascii_tables.size() == sizeof(simd::AsciiCuts), "ASCII cut table");
  const auto ascii = load<simd::AsciiCuts>(ascii_tables.data());
  require(std::ranges::max(ascii.classes) < sizeof ascii.left, "ASCII cut table");
  new (self) Cuts(to_runs(std::move(classes)), class_count,
                  {allowed.c_str(), allowed.c_str() + allowed.size()}, ascii, std::move(one_word),
                  continued, inside_words);
}

void make_plan(Plan* self, std::vector<std::shared_ptr<const AddedTokens>> raw_tokens, Steps steps,
               std::shared_ptr<const Model> model, std::shared_ptr<const Cuts> id_cuts,
               std::shared_ptr<const Cuts> word_cuts, bool fast,
               std::unordered_map<uint32_t, std::string> added_contents, RunLists margin_chars,
               const Barrier& barrier) {
  new (self) Plan({std::move(raw_tokens), std::move(steps), std::move(model), std::move(id_cuts),
                   std::move(word_cuts), fast, std::move(added_contents),
                   to_runs(std::move(margin_chars)), barrier});
}

}  // namespace

nb::bytes encode_text(const Plan& plan, nb::handle text, const BatchOptions& options) {
  const TextRef input = text_ref_of(text);
  if (input.size > kShortText) {
    const Encoded encoded(plan, {&input, 1}, options);
    return pack(encoded.ids.data(), encoded.ids.size());
  }
  const Lease worker(plan);
  Ids& ids = worker->ids;
  IdEncoder encoder(plan, *worker, ids);
  int64_t length = 0;
  encoder.start_text(length);
  ids.append(options.prefix);
  if (options.keep.count == SIZE_MAX) {
    encoder.add_passage({input, 0, input.size, true, *worker});
    encoder.flush();
  } else {
    encoder.add_kept(input, options.keep);
  }
  ids.append(options.suffix);
  expect_unpacking(ids.from(0));
  return pack(ids.data(), ids.size());
}

void align_text(const Plan& plan, nb::handle text, Keep keep, Alignment& alignment) {
  const TextRef input = text_ref_of(text);
  if (input.size > kShortText) {
    const WithoutGil unlocked;
    Bounds bounds;
    return align_batch(plan, {&input, 1}, keep, poll_signals(), alignment, bounds);
  }
  const Lease worker(plan);
  Aligner(plan, *worker, alignment).align_text(input, keep);
}

Poll poll_signals() {
  using Clock = std::chrono::steady_clock;
  return [last = Clock::now()]() mutable {
    if (Clock::now() - last < std::chrono::milliseconds(50) || !Py_IsInitialized()) return;
    const WithGil gil;
    if (PyErr_CheckSignals() < 0) throw nb::python_error();
    last = Clock::now();
  };
}

void bind_plan(nb::module_& module) {
  nb::class_<OneWord>(module, "OneWord")
      .def("__init__", [](OneWord* self, RunLists classes, const std::vector<uint16_t>& table,
                          const std::vector<bool>& accepting) {
        new (self) OneWord(to_runs(std::move(classes)), table, accepting);
      });
  nb::class_<Cuts>(module, "Cuts")
      .def("__init__", make_cuts, "classes"_a, "class_count"_a, "allowed"_a, "ascii_tables"_a,
           "one_word"_a.none(), "continued"_a, "inside_words"_a)
      .def("between", [](const Cuts& cuts, uint32_t left, uint32_t right) {
        return std::max(left, right) < utf8::kCodePoints && cuts.between(left, right);
      });
  nb::class_<Barrier>(module, "Barrier")
      .def(nb::init<const std::vector<uint32_t>&, std::vector<uint32_t>,
                    std::shared_ptr<const Model>>(),
           "barred"_a, "stand_ins"_a, "detour"_a.none());
  nb::class_<RunningSum>(module, "RunningSum").def(nb::init<>());
  nb::class_<Plan>(module, "Plan")
      .def("__init__", make_plan, "raw_tokens"_a, "steps"_a, "model"_a, "id_cuts"_a.none(),
           "word_cuts"_a.none(), "fast"_a, "added_contents"_a, "margin_chars"_a, "barrier"_a)
      .def("encode", encode, "text"_a.none(), "keep"_a = -1, "from_end"_a = false)
      .def("encode_each", encode_each, "texts"_a, "keep"_a = -1, "from_end"_a = false)
      .def("encode_flat", encode_flat, "texts"_a, "prefix"_a = nb::tuple(),
           "suffix"_a = nb::tuple(), "keep"_a = -1, "from_end"_a = false)
      .def("encode_mixed", encode_mixed, "batch"_a)
      .def("encode_part", encode_part, "text"_a, "first"_a, "sum"_a.none() = nb::none())
      .def("count_pieces", count_pieces, "texts"_a)
      .def("count", count, "texts"_a)
      .def("align", align, "texts"_a, "keep"_a = -1, "from_end"_a = false, "margins"_a = false)
      .def("last_cut", last_cut, "text"_a, "start"_a = 0);
  module.def("set_threads", set_thread_count);
  module.def("back_end", [] { return simd::back_end().name; });
  module.def("back_ends", [] {
    std::vector<std::string_view> names;
    for (const simd::BackEnd& back_end : simd::back_ends()) names.push_back(back_end.name);
    return names;
  });
  module.def("set_back_end", [](const std::string& name) {
    if (simd::choose_back_end(name)) return;
    throw ConfigError("this processor has no back end " + quote(name) +
                      "; \"scalar\" runs anywhere");
  });
}

}  // namespace tokmill::bindings
