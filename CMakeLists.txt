cmake_minimum_required(VERSION 3.18)
project(tokmill LANGUAGES CXX)

option(TOKMILL_WERROR "Treat compiler warnings as errors" OFF)
option(TOKMILL_KEEP_SYMBOLS "Keep symbols, for profilers and sanitizers" OFF)
set(TOKMILL_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_package(Threads REQUIRED)
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(
  COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_STRIP_TRAILING_WHITESPACE OUTPUT_VARIABLE nanobind_ROOT)
find_package(nanobind CONFIG REQUIRED)

if(TOKMILL_SANITIZE)
  add_compile_options(-fsanitize=${TOKMILL_SANITIZE} -fno-sanitize-recover=all
    -O1 -g1 -fno-omit-frame-pointer)
  # The checks of indirect calls need a C++ runtime, which a preloaded sanitizer may lack.
  add_compile_options(-fno-sanitize=vptr $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
endif()

if(TOKMILL_KEEP_SYMBOLS OR TOKMILL_SANITIZE)
  set(keep_symbols NOSTRIP)
endif()

nanobind_add_module(_kernel NB_STATIC FREE_THREADED NOMINSIZE NB_SUPPRESS_WARNINGS ${keep_symbols}
  kernel/base/pages.cpp
  kernel/base/platform.cpp
  kernel/base/thread_pool.cpp
  kernel/base/trie.cpp
  kernel/bindings/bpe_training.cpp
  kernel/bindings/counting.cpp
  kernel/bindings/decode_stream.cpp
  kernel/bindings/decoding.cpp
  kernel/bindings/lists.cpp
  kernel/bindings/look_ups.cpp
  kernel/bindings/mappers.cpp
  kernel/bindings/models.cpp
  kernel/bindings/module.cpp
  kernel/bindings/one_text.cpp
  kernel/bindings/plan.cpp
  kernel/bindings/records.cpp
  kernel/bindings/rows.cpp
  kernel/bindings/short_cut.cpp
  kernel/bindings/steps.cpp
  kernel/bindings/stored_plan.cpp
  kernel/bindings/text_alignment.cpp
  kernel/bindings/texts.cpp
  kernel/bindings/unigram_training.cpp
  kernel/decoding/detokenizer.cpp
  kernel/decoding/table.cpp
  kernel/decoding/window.cpp
  kernel/engine/aligner.cpp
  kernel/engine/barrier.cpp
  kernel/engine/batch.cpp
  kernel/engine/cache.cpp
  kernel/engine/cuts.cpp
  kernel/engine/id_encoder.cpp
  kernel/engine/mixed_text.cpp
  kernel/engine/plan.cpp
  kernel/engine/stored_plan.cpp
  kernel/engine/summing.cpp
  kernel/engine/tasks.cpp
  kernel/engine/text_ref.cpp
  kernel/engine/word_encoder.cpp
  kernel/engine/worker.cpp
  kernel/models/bpe.cpp
  kernel/models/fast_bpe.cpp
  kernel/models/fast_bpe_builder.cpp
  kernel/models/late_merges.cpp
  kernel/models/merger.cpp
  kernel/models/model.cpp
  kernel/models/pair_table.cpp
  kernel/models/piece_merger.cpp
  kernel/models/ranks.cpp
  kernel/models/rounds.cpp
  kernel/models/unigram.cpp
  kernel/models/unigram_ids.cpp
  kernel/models/vocabulary.cpp
  kernel/models/word_models.cpp
  kernel/postprocessing/rows.cpp
  kernel/postprocessing/token_index.cpp
  kernel/records/checksum.cpp
  kernel/records/json_lines.cpp
  kernel/records/plain_text.cpp
  kernel/records/spans.cpp
  kernel/simd/back_ends.cpp
  kernel/simd/neon.cpp
  kernel/simd/scalar.cpp
  kernel/simd/x86/avx2_look_up.cpp
  kernel/simd/x86/avx2_scan.cpp
  kernel/simd/x86/avx2_utf8.cpp
  kernel/simd/x86/avx512.cpp
  kernel/steps/added_tokens.cpp
  kernel/steps/backtracker.cpp
  kernel/steps/editors.cpp
  kernel/steps/graphemes.cpp
  kernel/steps/matcher.cpp
  kernel/steps/normal_form.cpp
  kernel/steps/piece_normalizer.cpp
  kernel/steps/precompiled.cpp
  kernel/steps/splitters.cpp
  kernel/steps/step.cpp
  kernel/training/bpe_corpus.cpp
  kernel/training/bpe_languages.cpp
  kernel/training/bpe_learner.cpp
  kernel/training/bpe_words.cpp
  kernel/training/unigram_lattice.cpp
  kernel/training/unigram_seeds.cpp
  kernel/training/word_counter.cpp
  kernel/training/word_tally.cpp
)
target_include_directories(_kernel PRIVATE kernel)
target_link_libraries(_kernel PRIVATE Threads::Threads)
if(MSVC)
  # To clang-cl, -Wall means every warning that exists, and /W4 what the two below do.
  set(warnings /W4)
else()
  set(warnings -Wall -Wextra)
endif()
# No vector crosses the module's border, so how they are passed is of no concern.
target_compile_options(_kernel PRIVATE ${warnings} -Wno-psabi $<$<BOOL:${TOKMILL_WERROR}>:-Werror>)

install(TARGETS _kernel LIBRARY DESTINATION tokmill)
