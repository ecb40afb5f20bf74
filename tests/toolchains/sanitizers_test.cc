// Makes one fault for each sanitizer, in a child process, and expects its report.
#include <climits>
#include <cstdio>
#include <iostream>
#include <memory>
#include <string>

namespace {

// `one` is 1, which the compiler cannot know.
int Misbehave(const std::string& fault, int one) {
  const auto numbers = std::make_unique<volatile int[]>(one);
  if (fault == "address") numbers[one] = 0;
  if (fault == "undefined") numbers[0] = INT_MAX + one;
  return 0;
}

bool Reports(const std::string& program, const std::string& fault, const std::string& wanted) {
  FILE* child = popen((program + " " + fault + " 2>&1").c_str(), "r");
  if (!child) return false;
  std::string report;
  for (int c; (c = std::fgetc(child)) != EOF;) report += static_cast<char>(c);
  const bool failed = pclose(child) != 0;
  std::cout << fault << ": " << report << "\n";
  return failed == !wanted.empty() && report.find(wanted) != std::string::npos;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 1) return Misbehave(argv[1], argc - 1);
  const bool passed = Reports(argv[0], "none", "") &&
                      Reports(argv[0], "address", "AddressSanitizer: heap-buffer-overflow") &&
                      Reports(argv[0], "undefined", "runtime error: signed integer overflow");
  return passed ? 0 : 1;
}
