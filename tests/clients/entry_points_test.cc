#include <cstdio>

extern "C" double total_of_threes(int count);
extern "C" double total_of_fives(int count);

int main() {
  const double threes = total_of_threes(4);
  const double fives = total_of_fives(3);
  std::printf("%g %g\n", threes, fives);
  return threes == 12 && fives == 15 ? 0 : 1;
}
