#include "runtime/testing/profile.h"

#include <c10/util/ScopeExit.h>

#include <algorithm>

#include "runtime/internal/hooks.h"
#include "runtime/testing/measuring.h"

namespace ptmobile::testing {
namespace {

constexpr double kBudgetMs = 1000;
constexpr size_t kFewestCalls = 5;
constexpr size_t kMostCalls = 10000;
constexpr size_t kMostWatchedCalls = 20;

// It only points to the names, which the model owns, so that making one takes little time.
struct Mark {
  const char* name;
  const char* overload;
  Clock::time_point start;
  unsigned outcomes;
};

// The calling thread's. Other threads have none, and are not watched.
thread_local std::vector<Mark>* marks = nullptr;

std::vector<Span> WatchCall(const std::function<void()>& call, std::vector<Mark>& made) {
  const auto stop = c10::make_scope_exit([] {
    marks = nullptr;
    internal::listener = nullptr;
    internal::fast_path_observer = nullptr;
  });
  marks = &made;
  internal::listener = [](internal::Event event, const char* name, const char* overload) {
    if (event == internal::Event::kRootOperator && marks != nullptr) {
      marks->push_back({name, overload, Clock::now(), 0});
    }
  };
  internal::fast_path_observer = [](internal::Outcome outcome) {
    if (marks != nullptr) marks->back().outcomes |= 1u << static_cast<int>(outcome);
  };
  made.assign({{"(before any operator)", "", Clock::now(), 0}});
  call();
  made.push_back({"", "", Clock::now(), 0});

  const auto between = [&](size_t from, size_t to) {
    return std::chrono::duration<double, std::milli>(made[to].start - made[from].start).count();
  };
  std::vector<Span> spans;
  for (size_t i = 0; i + 1 < made.size(); ++i) {
    const std::string name = made[i].name, overload = made[i].overload;
    spans.push_back({overload.empty() ? name : name + "." + overload, between(0, i),
                     between(i, i + 1), made[i].outcomes});
  }
  return spans;
}

}  // namespace

std::vector<double> TimeCalls(const std::function<void()>& call, int runs) {
  std::vector<double> latencies;
  const Clock::time_point first = Clock::now();
  const auto enough = [&](size_t count) {
    if (runs > 0) return count == static_cast<size_t>(runs);
    return count == kMostCalls || (count >= kFewestCalls && MillisecondsSince(first) > kBudgetMs);
  };
  while (!enough(latencies.size())) {
    const Clock::time_point start = Clock::now();
    call();
    latencies.push_back(MillisecondsSince(start));
  }
  return latencies;
}

void WatchOperators(const std::function<void()>& call, Profile& profile) {
  const size_t count = std::min(profile.latencies_ms.size(), kMostWatchedCalls);
  std::map<std::string, OperatorTime> totals;
  std::map<std::string, std::vector<double>> times;  // For each operator, its time in each call.
  std::vector<Mark> made;
  for (size_t i = 0; i < count; ++i) {
    profile.last_call = WatchCall(call, made);
    for (const Span& span : profile.last_call) {
      OperatorTime& total = totals[span.name];
      times[span.name].resize(count);
      times[span.name][i] += span.ms;
      total.calls += 1;
      for (int bit = 0; span.outcomes >> bit != 0; ++bit) {
        if (span.outcomes >> bit & 1) total.outcomes[static_cast<internal::Outcome>(bit)] += 1;
      }
    }
  }
  for (auto& [name, total] : totals) {
    total.name = name;
    total.ms = Quantile(times[name], 0.5);
    total.calls /= static_cast<double>(count);
    for (auto& [outcome, calls] : total.outcomes) calls /= static_cast<double>(count);
    profile.operators.push_back(total);
  }
  std::sort(profile.operators.begin(), profile.operators.end(),
            [](const OperatorTime& a, const OperatorTime& b) { return a.ms > b.ms; });
}

}  // namespace ptmobile::testing
