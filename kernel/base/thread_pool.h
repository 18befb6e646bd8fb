// One pool of threads for the whole process, started on first use and again after a fork.
#pragma once

#include <cstddef>
#include <functional>

namespace tokmill {

constexpr size_t kMostThreads = 1024;

void set_thread_count(size_t count);
size_t thread_count();

// Called now and then on the calling thread during long work. It throws to stop the work.
using Poll = std::function<void()>;

// Calls work(task, thread) for each task below `task_count`, on threads numbered below `threads`;
// the caller is thread 0. If tasks throw, the exception of the lowest comes out.
void parallel_for(size_t task_count, size_t threads,
                  const std::function<void(size_t task, size_t thread)>& work, const Poll& poll);

}  // namespace tokmill
