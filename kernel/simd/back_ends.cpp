// The choice among the back ends that this processor can run.
#include <atomic>
#include <vector>

#include "simd/simd.h"
#if defined(__x86_64__)
#include "simd/x86/x86.h"
#endif

namespace tokmill::simd {
namespace {

// Each starts from the one before, and replaces some of its routines.
std::vector<BackEnd> find_back_ends() {
  std::vector found{kScalar};
  [[maybe_unused]] const auto add = [&](std::string_view name, auto... uses) {
    BackEnd routines = found.back();
    routines.name = name;
    (uses(routines), ...);
    found.push_back(routines);
  };
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi") ||
      !__builtin_cpu_supports("popcnt"))
    return found;
  add("avx2", use_avx2_scan, use_avx2_look_up, use_avx2_utf8);
  // Processors with VBMI2 are also those that wide vectors no longer slow down.
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vbmi2") &&
      __builtin_cpu_supports("bmi2")) {
    add("avx512", use_avx512);
  }
#elif defined(__aarch64__)
  add("neon", use_neon);
#endif
  return found;
}

std::atomic<const BackEnd*> chosen = &back_ends().back();

}  // namespace

std::span<const BackEnd> back_ends() {
  // Never destroyed, since threads may still be encoding at exit.
  static const auto& found = *new std::vector(find_back_ends());
  return found;
}

const BackEnd& back_end() { return *chosen.load(std::memory_order_relaxed); }

bool choose_back_end(std::string_view name) {
  const auto found = std::ranges::find(back_ends(), name, &BackEnd::name);
  if (found != back_ends().end()) chosen = &*found;
  return found != back_ends().end();
}

}  // namespace tokmill::simd
