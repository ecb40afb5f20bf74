#include <cstdio>

bool LoadersAgree(const char* path);
bool ValuesWork();

int main(int, char** argv) {
  const bool agree = LoadersAgree(argv[1]);
  const bool values = ValuesWork();
  std::printf("loaders agree: %d, values work: %d\n", agree, values);
  return agree && values ? 0 : 1;
}
