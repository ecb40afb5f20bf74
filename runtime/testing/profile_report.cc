#include "runtime/testing/profile_report.h"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "runtime/testing/measuring.h"

namespace ptmobile::testing {
namespace {

using internal::Outcome;

struct Wording {
  const char* key;
  const char* reason;
};

Wording WordingOf(Outcome outcome) {
  switch (outcome) {
    case Outcome::kFast:
      return {"fast", ""};
    case Outcome::kDtype:
      return {"dtype", "it does not take this dtype"};
    case Outcome::kLayout:
      return {"layout", "the elements are not side by side"};
    case Outcome::kMemory:
      return {"memory", "the memory is the caller's"};
    case Outcome::kArguments:
      return {"arguments", "it does not take these arguments"};
  }
  return {"", ""};
}

std::string Number(double value, const char* format = "%.12g") {
  char text[64];
  std::snprintf(text, sizeof(text), format, value);
  return text;
}

std::string Verdict(const OperatorTime& time) {
  if (time.outcomes.empty()) return "none";
  const auto share = [&](double calls) {
    if (calls == time.calls) return std::string();
    return " (" + Number(calls, "%.6g") + " of " + Number(time.calls, "%.6g") + ")";
  };
  std::string text;
  for (const auto& [outcome, calls] : time.outcomes) {
    const std::string refusal = std::string("no: ") + WordingOf(outcome).reason;
    text += (text.empty() ? "" : "; ") + (outcome == Outcome::kFast ? "yes" : refusal);
    text += share(calls);
  }
  return text;
}

void PrintCase(const CaseProfile& one) {
  const std::vector<double>& latencies = one.profile.latencies_ms;
  std::printf("\nCase %d: %s on %s\n", one.number, one.method.c_str(), one.origin.c_str());
  std::printf("First call:  %.3f ms\n", one.first_call_ms);
  std::printf("Latency:     %.3f ms, the median of %zu calls; 80%% took from %.3f to %.3f ms\n\n",
              Quantile(latencies, 0.5), latencies.size(), Quantile(latencies, 0.1),
              Quantile(latencies, 0.9));
  double total = 0;
  int width = 0;
  for (const OperatorTime& time : one.profile.operators) {
    total += time.ms;
    width = std::max(width, static_cast<int>(time.name.size()));
  }
  std::printf("%-*s %7s %10s %7s  %s\n", width, "Operator", "Calls", "ms", "Share", "Fast path");
  for (const OperatorTime& time : one.profile.operators) {
    std::printf("%-*s %7.6g %10.3f %6.1f%%  %s\n", width, time.name.c_str(), time.calls, time.ms,
                total > 0 ? 100 * time.ms / total : 0, Verdict(time).c_str());
  }
}

// No JSON library is among the runtime's sources, and these files are only ever written.

std::string Quoted(const std::string& text) {
  std::string quoted = "\"";
  for (const unsigned char letter : text) {
    char escape[8];
    std::snprintf(escape, sizeof(escape), "\\u%04x", letter);
    const bool plain = letter >= ' ' && letter != '"' && letter != '\\';
    quoted += plain ? std::string(1, static_cast<char>(letter)) : escape;
  }
  return quoted + '"';
}

using Fields = std::vector<std::pair<std::string, std::string>>;

std::string Object(const Fields& fields) {
  std::string text;
  for (const auto& [key, value] : fields) {
    text += (text.empty() ? "" : ", ") + Quoted(key) + ": " + value;
  }
  return "{" + text + "}";
}

std::string Array(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) text += (text.empty() ? "\n" : ",\n") + item;
  return "[" + text + "]";
}

std::string CaseJson(const CaseProfile& one) {
  std::vector<std::string> operators;
  for (const OperatorTime& time : one.profile.operators) {
    Fields outcomes;
    for (const auto& [outcome, calls] : time.outcomes) {
      outcomes.emplace_back(WordingOf(outcome).key, Number(calls));
    }
    operators.push_back(Object({{"name", Quoted(time.name)},
                                {"calls", Number(time.calls)},
                                {"ms", Number(time.ms)},
                                {"fast_path", Object(outcomes)}}));
  }
  const std::vector<double>& latencies = one.profile.latencies_ms;
  const auto at = [&](double fraction) { return Number(Quantile(latencies, fraction)); };
  const Fields latency = {
      {"min", at(0)}, {"p10", at(0.1)}, {"median", at(0.5)}, {"p90", at(0.9)}, {"max", at(1)}};
  return Object({{"case", std::to_string(one.number)},
                 {"method", Quoted(one.method)},
                 {"origin", Quoted(one.origin)},
                 {"first_call_ms", Number(one.first_call_ms)},
                 {"runs", std::to_string(latencies.size())},
                 {"latency_ms", Object(latency)},
                 {"operators", Array(operators)}});
}

std::string TraceEvent(const Span& span, double offset_ms) {
  std::string outcomes;
  for (int bit = 0; span.outcomes >> bit != 0; ++bit) {
    if ((span.outcomes >> bit & 1) == 0) continue;
    outcomes += std::string(outcomes.empty() ? "" : ", ") + WordingOf(Outcome(bit)).key;
  }
  return Object({{"name", Quoted(span.name)},
                 {"ph", Quoted("X")},
                 {"pid", "1"},
                 {"tid", "1"},
                 {"ts", Number(1000 * (offset_ms + span.start_ms), "%.3f")},
                 {"dur", Number(1000 * span.ms, "%.3f")},
                 {"args", Object({{"fast_path", Quoted(outcomes.empty() ? "none" : outcomes)}})}});
}

}  // namespace

void PrintProfile(const ModelProfile& model) {
  const auto megabytes = [](long kb) { return static_cast<double>(kb) * 1024 / 1e6; };
  std::printf("%s on %d thread%s\n", model.model.c_str(), model.threads,
              model.threads == 1 ? "" : "s");
  std::printf("Load time:   %.3f ms\n", model.load_ms);
  std::printf("Peak memory: %.1f MB, of which loading and running add %.1f MB\n",
              megabytes(model.peak_kb), megabytes(model.added_kb));
  for (const CaseProfile& one : model.cases) PrintCase(one);
}

std::string ProfileJson(const ModelProfile& model) {
  std::vector<std::string> cases;
  for (const CaseProfile& one : model.cases) cases.push_back(CaseJson(one));
  return Object({{"model", Quoted(model.model)},
                 {"threads", std::to_string(model.threads)},
                 {"load_ms", Number(model.load_ms)},
                 {"peak_memory_bytes", std::to_string(model.peak_kb * 1024LL)},
                 {"added_memory_bytes", std::to_string(model.added_kb * 1024LL)},
                 {"cases", Array(cases)}}) +
         "\n";
}

std::string ProfileTrace(const ModelProfile& model) {
  constexpr double kMarginMs = 0.001;  // So that rounding leaves each operator inside its call.
  std::vector<std::string> events;
  double offset_ms = 0;
  for (const CaseProfile& one : model.cases) {
    const std::vector<Span>& spans = one.profile.last_call;
    const double length_ms = spans.back().start_ms + spans.back().ms + 2 * kMarginMs;
    events.push_back(TraceEvent({one.method + " on " + one.origin, 0, length_ms, 0}, offset_ms));
    for (const Span& span : spans) events.push_back(TraceEvent(span, offset_ms + kMarginMs));
    offset_ms += length_ms + kMarginMs;
  }
  return Object({{"traceEvents", Array(events)}}) + "\n";
}

}  // namespace ptmobile::testing
