// Stopping in the middle of one long task, such as a word of many megabytes.
#pragma once

#include <cstdint>

namespace tokmill {

// Inside a task of parallel_for, polls, and throws if the task's result is no longer wanted.
void check_stop();

// Calls check_stop() once in many steps of a loop, so never for an ordinary word.
class StopCheck {
 public:
  void step() {
    if (--left_ == 0) [[unlikely]] {
      left_ = kSteps;
      check_stop();
    }
  }

 private:
  static constexpr uint32_t kSteps = 4096;
  uint32_t left_ = kSteps;
};

}  // namespace tokmill
